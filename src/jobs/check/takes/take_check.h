#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace robospool {

/// What would mend the episodes that need not be dropped.
struct TakeRemedies {
  /// For an episode that holds several takes, the first step of each but the first.
  std::map<int64_t, std::vector<int64_t>> cuts;
  /// The instruction that was meant.
  std::map<int64_t, std::string> tasks;
};

}  // namespace robospool
