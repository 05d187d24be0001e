#pragma once

#include <string>

#include "formats/lerobot/write/output_layout.h"
#include "statistics/statistics.h"

namespace robospool::lerobot::write {

/// Puts a feature's statistics under its key, each nested in `shape`.
void set_statistics(Json& all, const std::string& key, const Statistics& statistics, const Shape& shape,
                    Version version);

/// The entries of a dataset's meta/stats.json that can be written again as they are. It may be absent or damaged.
Json sound_statistics(const Path& root);

struct Replacement {
  LocalPath file;
  bool has_changed = false;
  /// Where the old file is now, if there was one and it has changed.
  LocalPath kept_as;
};

/// Replaces meta/stats.json in one step, having first copied the old file to a name that is not yet taken.
Replacement replace_statistics(const Path& root, const Json& all);

}  // namespace robospool::lerobot::write
