#pragma once

#include <string>

#include "base/resources.h"
#include "loader/batch_options.h"
#include "statistics/statistics.h"

namespace robospool {

/// Of a feature that the source makes relative, as batches have it before it is normalised: each start once, pooled
/// over the window's positions, padding included. Exact. It reads the feature and its state for each pass that the
/// quantiles take.
Statistics measure_windows(const Source& source, const std::string& name, const BatchOptions& options,
                           const Resources& resources);

}  // namespace robospool
