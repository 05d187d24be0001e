#pragma once

#include <optional>
#include <vector>

#include "model/dataset.h"

namespace robospool {

/// The default of --idle-tolerance.
inline constexpr double kIdleTolerance = 0.02;

/// Finds the steps of an episode in which the robot moves.
///
/// A state or a target moves when it changes, and a delta or a velocity when it is not zero. What counts as a change is
/// `tolerance` times the element's range over the episode. An element that only jitters is held to the median range
/// of its feature, so that an unused joint is not taken for motion. A motion that counts is then followed back to where
/// it rose out of the noise, however slowly it began, and likewise to its end.
class MotionDetector {
 public:
  MotionDetector(const Schema& schema, double tolerance);

  /// The positions of the features that must be read.
  std::vector<size_t> features() const;

  /// From the step at which the first motion starts to the one at which the last has ended. Empty if nothing moves.
  /// Throws Usage if that depends on whether an action of unknown role is a target or a delta.
  std::optional<StepRange> moving_steps(const Episode& episode) const;

 private:
  struct Watched {
    size_t position;
    Feature feature;
    std::vector<RoleRun> runs;
    bool is_action;
  };

  std::optional<StepRange> moving_steps(const Episode& episode, bool are_actions_deltas) const;

  std::vector<Watched> watched_;
  double tolerance_;
};

}  // namespace robospool
