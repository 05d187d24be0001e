#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "model/format.h"

namespace robospool {

struct ExportOptions {
  /// "octo", "openvla" or "openpi".
  std::string consumer;
  std::string action = "action";
  /// Empty for "observation.state", and "none" to do without.
  std::string state;
  /// For each element of the action, whether it is normalised. Empty to find that out.
  std::vector<bool> mask;
};

/// All but the consumer.
OptionTable options_of(ExportOptions& exported);

/// Measures the action and the state, and lays them out as that training code reads them.
Json export_statistics(const DatasetPtr& dataset, const ExportOptions& options, const ReadOptions& reading);

}  // namespace robospool
