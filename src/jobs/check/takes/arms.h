#pragma once

#include <span>
#include <string>
#include <vector>

#include "jobs/check/motion_check.h"
#include "jobs/check/takes/series.h"

/// Finds which elements of the actions command which elements of the states.
namespace robospool::takes {

/// An element of an action, and that of the state which should follow it.
struct Joint {
  size_t command;
  size_t state;
  /// For messages: "'elbow.pos'" or "dimension 3".
  std::string name;
  /// The command is a delta or a velocity, so that its running sum is what the state follows.
  bool is_summed = false;
  /// It may be a gripper, which an object stops short of its command.
  bool may_grip = false;
};

/// An action and the state that answers it.
struct Arm {
  size_t action;
  size_t state;
  std::vector<Joint> joints;
  bool is_summed = false;
  /// The two have one width or the same names, so that even elements which never agree belong together.
  bool is_mirrored = false;
  /// Only the names and the ranges say that the state should follow. It does so in no episode.
  bool is_presumed = false;
  /// Its elements were paired by their values, against their places, and no names say so.
  bool is_reordered = false;
};

/// One joint in one episode. It is empty if the episode has no finite values for it.
struct JointPath {
  /// The command as it is stored.
  Series given;
  /// Where the joint is told to be, and where it is.
  std::vector<double> command;
  Series state;
  /// How far each goes in a fifth of a second, from each step. These agree in time more sharply than positions do.
  std::vector<double> command_moves;
  std::vector<double> state_moves;

  bool empty() const { return command.empty(); }
  double fit_at(int64_t lag) const { return correlation_at(command_moves, state_moves, lag); }
};

/// Shorter episodes agree or differ by chance.
inline constexpr int64_t kStepsToFollow = 16;
/// The correlation from which a state is said to follow.
inline constexpr double kFollowingFit = 0.7;

/// For each joint. The paths refer to `motion`.
std::vector<JointPath> paths_of(const Arm& arm, const Motion& motion, const DatasetInfo& info);

/// The steps by which the states come after the commands, at which these joints fit best.
int64_t best_lag_of(std::span<const JointPath* const> paths, const DatasetInfo& info);

/// Each state has one arm at most.
std::vector<Arm> find_arms(const DatasetInfo& info, std::span<const Motion* const> sample);

}  // namespace robospool::takes
