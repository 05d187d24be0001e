#pragma once

#include "model/format.h"

namespace robospool::logs {

inline constexpr const char* kFormatName = "robot-log";

/// Scans every recording at `root`. One that cannot give episodes is an error, unless `passes_over_damage`: it is then
/// a finding, and is left out.
DatasetPtr open_logs(const Path& root, const ReadOptions& options, bool passes_over_damage);

/// With "topics" and, unless the recipe has streams, a "draft_recipe" in its declaration. Where no dataset can be made
/// of the topics, it warns and describes only them.
DatasetInfo describe_logs(const Path& root, const ReadOptions& options);

}  // namespace robospool::logs
