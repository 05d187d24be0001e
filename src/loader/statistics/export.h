#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "loader/statistics/window_options.h"
#include "model/format.h"

namespace robospool {

struct ExportOptions {
  /// The trainer: openpi, openvla, octo, lerobot or groot.
  std::string consumer;
  std::string action = "action";
  /// Empty for the one that the action is relative to, or else "observation.state", and "none" to do without.
  std::string state;
  /// For each element of the action, whether it is normalised. Empty to find that out.
  std::vector<bool> mask;
};

/// All but the consumer.
OptionTable options_of(ExportOptions& exported);

/// Measures what that trainer would, and lays it out as it reads it. `frames` is for the cameras of a file that has
/// them.
Json export_statistics(const DatasetPtr& dataset, const ExportOptions& options, const WindowOptions& windows,
                       int64_t frames, const ReadOptions& reading);

}  // namespace robospool
