#pragma once

#include <string>
#include <vector>

#include "jobs/check/motion_check.h"

namespace robospool::takes {

/// The tracks that say where the robot is, feature by feature, each with the distance against which to measure it.
struct Position {
  const Motion::Track* track;
  /// Its range, or more for one that hardly moves beside the others of its feature.
  double scale;

  bool is_moved() const { return track->max - track->min >= scale; }
};

/// The states that move. Where a dataset has no states, its targets.
std::vector<std::vector<Position>> positions_of(const Motion& motion);

/// How fast the robot goes from each step to the next, in no particular unit. Empty if nothing tells.
std::vector<double> pace_of(const Motion& motion);

/// A number of steps for people: "15 steps (0.5 s)".
std::string steps_as_text(int64_t steps, const DatasetInfo& info);

/// So many seconds as whole steps, and no fewer than `least`.
int64_t whole_steps(double seconds, const DatasetInfo& info, int64_t least);

}  // namespace robospool::takes
