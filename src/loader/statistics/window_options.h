#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "loader/statistics/window_statistics.h"

namespace robospool {

/// The loader's options that change statistics, as they are given to `stats`.
struct WindowOptions {
  /// Each is NAME=OFFSETS, such as "action=0:50".
  std::vector<std::string> windows;
  /// By feature, as for the loader; or a text that lists the action's elements, or "none". Null if nothing was said.
  Json relative;
  /// As parse_starts() takes them.
  Json starts;

  bool empty() const { return windows.empty() && relative.is_null() && starts.is_null(); }
};

OptionTable options_of(WindowOptions& options);

/// What the options mean for this dataset. A `relative` that lists elements is of `action`, against `state`.
/// Throws Usage.
Sampling sampling_of(DatasetPtr dataset, const WindowOptions& options, std::string_view action, std::string_view state,
                     int threads);

/// The job `stats`: measure_dataset(), or if any of these options is given, measure_as_sampled() without the cameras
/// that `options` does not name.
DatasetStatistics measure_with_windows(const DatasetPtr& dataset, StatsOptions options, const WindowOptions& windows,
                                       const Resources& resources);

}  // namespace robospool
