#pragma once

#include <span>
#include <vector>

#include "jobs/check/takes/arms.h"

/// How an arm usually follows its commands, which is what each episode is held to.
namespace robospool::takes {

struct JointHabit {
  /// How far the command and the state usually range in an episode. For a joint that hardly moves beside the others,
  /// these are more, since friction alone may hold it.
  double reach = 0;
  double state_reach = 0;
  /// Whether its state follows. Only then is the rest known.
  bool follows = false;
  double fit = 0;
  /// The state's units for one of the command's.
  double gain = 1;
  /// The state's usual distance from its command, and the least departure from that which is a fault.
  double offset = 0;
  double offset_margin = 0;
};

struct ArmHabit {
  Arm arm;
  std::vector<JointHabit> joints;
  int64_t lag = 0;
  double lag_spread = 0;
  /// Commands and states are in one unit.
  bool shares_units = false;

  /// The share of its usual reach by which a joint is commanded to move.
  double drive_of(size_t joint, Series command) const;
  /// The joints that tell how well and how soon the arm follows in this episode. Grippers only if there are no others.
  std::vector<const JointPath*> telling_among(std::span<const JointPath> paths) const;
};

/// The state less its command, at each step that has both.
std::vector<double> errors_of(const JointPath& path, double gain, int64_t lag);

ArmHabit habit_of(Arm arm, const DatasetInfo& info, std::span<const Motion* const> sample);

}  // namespace robospool::takes
