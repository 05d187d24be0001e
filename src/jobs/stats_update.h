#pragma once

#include <vector>

#include "jobs/stats.h"
#include "model/format.h"

namespace robospool {

/// Measures a dataset and replaces the statistics that it stores. Throws Unsupported for a format that stores none.
std::vector<StatisticsUpdate> update_statistics(const Path& path, const StatsOptions& options,
                                                const ReadOptions& reading);

}  // namespace robospool
