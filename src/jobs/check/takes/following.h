#pragma once

#include <span>
#include <vector>

#include "jobs/check/takes/habits.h"

namespace robospool::takes {

struct Lapse {
  Finding finding;
  /// The steps in which joints stand, if it is not about the whole episode.
  Stretch stall = {};
};

/// Whether the states follow the actions: at all, in every joint, in time, and to the right place.
class Following {
 public:
  /// Learns from the sample what belongs together, and what is usual.
  Following(const DatasetInfo& info, std::span<const Motion* const> sample);

  /// For each action whose elements are in another order than its state's.
  std::vector<Finding> disorders() const;
  /// From any thread.
  std::vector<Lapse> judge(int64_t number, const Motion& motion) const;

 private:
  const DatasetInfo& info_;
  std::vector<ArmHabit> habits_;
};

}  // namespace robospool::takes
