#pragma once

#include <string>

#include "base/options.h"
#include "model/format.h"

namespace robospool {

struct ExportOptions {
  /// "octo", "openvla" or "openpi".
  std::string consumer;
  std::string action = "action";
  /// Empty for "observation.state", if the dataset has it.
  std::string state;
};

/// All but the consumer.
OptionTable options_of(ExportOptions& exported);

/// Measures the action and the state, and lays them out as that training code reads them.
Json export_statistics(const Dataset& dataset, const ExportOptions& options, const ReadOptions& reading);

}  // namespace robospool
