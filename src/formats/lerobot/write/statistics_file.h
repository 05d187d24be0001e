#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/lerobot/write/output_layout.h"
#include "model/format.h"
#include "statistics/statistics.h"

namespace robospool::lerobot::write {

/// {"min": ..., "count": ...}, each but the count nested in `shape`.
Json statistics_entry(const Statistics& statistics, const Shape& shape);

/// Puts a feature's statistics under its key, each nested in `shape`.
void set_statistics(Json& all, const std::string& key, const Statistics& statistics, const Shape& shape,
                    Version version);

/// The text of meta/stats.json. In v2 it has no counts, since GR00T N1.5 indexes every list by dimension.
std::string statistics_text(Json all, Version version);

/// Says that a v2 dataset gets absolute statistics of its action in place of relative ones. Of the libraries that read
/// its meta/stats.json, none knows of those.
void warn_of_absolute_statistics(Findings& findings);

/// The entries of a dataset's meta/stats.json that can be written again as they are. It may be absent or damaged.
Json sound_statistics(const Path& root);

/// Copies a file of statistics that is about to be replaced, to a name below `staging` that is free in `root`.
void keep_old_statistics(const Path& root, std::string_view file, const LocalPath& staging);

/// Format::update_statistics.
std::vector<StatisticsUpdate> update_statistics(const Path& root, const ReadOptions& reading, const Measure& measure);

}  // namespace robospool::lerobot::write
