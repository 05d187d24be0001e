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

/// The entries of a dataset's meta/stats.json that can be written again as they are. It may be absent or damaged.
Json sound_statistics(const Path& root);

/// Copies a file of statistics that is about to be replaced, to a name below `staging` that is free in `root`.
void keep_old_statistics(const Path& root, std::string_view file, const LocalPath& staging);

/// Format::update_statistics.
std::vector<StatisticsUpdate> update_statistics(const Path& root, const ReadOptions& reading, const Measure& measure);

}  // namespace robospool::lerobot::write
