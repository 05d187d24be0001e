#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "views/steps/signal_sample.h"

/// How well an action follows the states, or their changes. A fit is the share of the variation that it explains.
namespace robospool::fitting {

inline constexpr double kNearlyExactFit = 0.98;

inline bool is_near(double value, double expected) { return std::abs(value / expected - 1) < 0.2; }

struct ActionElement {
  const Series& values;
  int64_t index;
  bool is_constant;
  /// It may be a gripper's command, which stays the same while the arm moves.
  bool may_be_held;
};

/// The best over every element of the states, and every lag.
struct StateFits {
  /// As a target, with the state that it then follows and which element of it.
  double target = 0;
  const SampledFeature* state = nullptr;
  int64_t followed = 0;
  /// As a change, with the state's change over one step for each unit of the action.
  double change = 0;
  double gain = 0;
  /// As the very values of a state's element in the same place.
  double equality = 0;
};

StateFits best_fits(const ActionElement& action, const std::vector<SampledFeature>& states, std::optional<double> fps);

/// Whether it is exactly the change of some element of a state, as with Euler angles that were subtracted. Adding it up
/// is then right.
bool is_difference(const Series& action, const std::vector<SampledFeature>& states);

/// Whether the four elements from `first` on always have unit length.
bool is_quaternion(const std::vector<Series>& elements, int64_t first);

/// The runs of the action's elements that turn an orientation in a state from each step to the next, the best first.
/// They may overlap.
std::vector<RoleRun> fitted_rotations(const std::vector<Series>& action, const std::vector<SampledFeature>& states);

}  // namespace robospool::fitting
