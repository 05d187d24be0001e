#include "jobs/check/takes/arms.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>

#include "base/interrupt.h"
#include "jobs/check/takes/pace.h"

namespace robospool::takes {
namespace {

constexpr double kMoveSeconds = 0.2;
constexpr double kLongestLagSeconds = 2;
constexpr int64_t kEpisodesToPair = 7;

const Motion::Track* track_in(const Motion& motion, size_t feature, size_t dimension) {
  const auto place = [](const Motion::Track& track) { return std::pair(track.feature, track.dimension); };
  const auto found = std::ranges::lower_bound(motion.tracks(), std::pair(feature, dimension), {}, place);
  return found != motion.tracks().end() && place(*found) == std::pair(feature, dimension) ? &*found : nullptr;
}

int64_t move_steps(const DatasetInfo& info, int64_t length) {
  return std::clamp<int64_t>(length / 16, 1, whole_steps(kMoveSeconds, info, 1));
}

std::vector<double> moves_of(Series values, int64_t steps) {
  std::vector<double> moves(values.size() - steps);
  for (size_t t = 0; t < moves.size(); ++t) moves[t] = values[t + steps] - values[t];
  return moves;
}

/// The one element of the state that has this command's values, if any has.
std::optional<size_t> state_with_values(size_t action, size_t element, size_t state, size_t state_width,
                                        std::span<const Motion* const> sample) {
  constexpr int64_t kStepsToCompare = 100;
  std::vector<double> distances(state_width);
  double variation = 0;
  for (const Motion* motion : sample) {
    const Motion::Track* command = track_in(*motion, action, element);
    if (command == nullptr) return {};
    const std::vector<int64_t> steps = evenly_chosen(motion->length(), kStepsToCompare);
    const double mean = mean_of(command->values);
    for (const int64_t t : steps) variation += std::abs(command->values[t] - mean);
    for (size_t j = 0; j < state_width; ++j) {
      const Motion::Track* other = track_in(*motion, state, j);
      if (other == nullptr) return {};
      for (const int64_t t : steps) distances[j] += std::abs(command->values[t] - other->values[t]);
    }
  }
  const auto nearest = std::ranges::min_element(distances);
  const auto rivals = std::ranges::count_if(distances, [&](double distance) { return distance <= 2 * *nearest; });
  if (*nearest >= variation / 2 || rivals != 1) return {};
  return nearest - distances.begin();
}

/// The ways in which the elements of the two might belong together: by name, or else from either end or by value.
std::vector<Arm> layouts_of(const Schema& schema, size_t action, size_t state, std::span<const Motion* const> sample) {
  const Feature& commands = schema.features[action];
  const Feature& states = schema.features[state];
  const std::vector<std::string> command_names = element_names_of(commands);
  const std::vector<std::string> state_names = element_names_of(states);
  const size_t command_width = value_count(commands.shape);
  const size_t state_width = value_count(states.shape);
  const size_t width = std::min(command_width, state_width);
  const auto is_gripper_action = [](const Feature& one) { return is_action(one) && is_named_as_gripper(one.name); };
  const bool names_tell =
      std::ranges::any_of(schema.features, is_gripper_action) || std::ranges::any_of(state_names, is_named_as_gripper);
  const auto joint = [&](size_t i, size_t j) {
    const std::string name = state_names.empty() ? "" : state_names[j];
    // Where names do not tell, a gripper is the last of its arm, and two arms have half of the elements each.
    const bool is_last = (command_width != 2 && command_width != 3 && i + 1 == command_width) ||
                         (command_width >= 12 && 2 * (i + 1) == command_width);
    return Joint{.command = i,
                 .state = j,
                 .name = name.empty() ? fmt::format("dimension {}", j) : fmt::format("'{}'", name),
                 .may_grip = (is_last && !names_tell) || is_named_as_gripper(name) || is_named_as_gripper(states.name)};
  };
  Arm named{.action = action, .state = state, .is_mirrored = true};
  for (size_t i = 0; i < command_names.size(); ++i) {
    if (std::ranges::count(state_names, command_names[i]) != 1) continue;
    named.joints.push_back(joint(i, std::ranges::find(state_names, command_names[i]) - state_names.begin()));
  }
  if (named.joints.size() == width) return {named};

  std::vector<Arm> layouts(command_width == state_width ? 1 : 2, {action, state});
  layouts.front().is_mirrored = command_width == state_width;
  for (size_t i = 0; i < width; ++i) {
    layouts.front().joints.push_back(joint(i, i));
    if (layouts.size() > 1) layouts.back().joints.push_back(joint(command_width - width + i, state_width - width + i));
  }
  if (2 * named.joints.size() > width) layouts.push_back(std::move(named));

  // A controller's commands often name no joints, and need not be in the order in which the robot reports them.
  Arm valued{.action = action, .state = state, .is_reordered = true};
  std::set<size_t> taken;
  for (size_t i = 0; i < command_width && width > 1; ++i) {
    const std::optional<size_t> j = state_with_values(action, i, state, state_width, sample);
    if (j && taken.insert(*j).second) valued.joints.push_back(joint(i, *j));
  }
  // A wider state may just have other elements in between.
  const auto is_in_place = [](const Joint& one) { return one.command == one.state; };
  const bool is_in_order = command_width == state_width ? std::ranges::all_of(valued.joints, is_in_place)
                                                        : std::ranges::is_sorted(valued.joints, {}, &Joint::state);
  if (!is_in_order && 2 * valued.joints.size() > width) layouts.push_back(std::move(valued));
  return layouts;
}

/// A gripper among deltas is mostly told where to be.
Arm as_summed(Arm arm) {
  arm.is_summed = true;
  for (Joint& joint : arm.joints) joint.is_summed = !joint.may_grip || arm.joints.size() == 1;
  return arm;
}

/// About the number of joints that follow, or 0 unless half of those that are driven do. A third of the episodes is
/// enough to show it, since the rest may be the bad ones.
double merit_of(const Arm& arm, const DatasetInfo& info, std::span<const Motion* const> sample) {
  std::vector<std::vector<double>> fits(arm.joints.size());
  for (const Motion* motion : sample) {
    const std::vector<JointPath> paths = paths_of(arm, *motion, info);
    std::vector<const JointPath*> driven;
    for (const JointPath& path : paths) {
      if (range_of(path.command) > 0) driven.push_back(&path);
    }
    const int64_t lag = best_lag_of(driven, info);
    for (const JointPath* path : driven) fits[path - paths.data()].push_back(path->fit_at(lag));
  }
  double merit = 0;
  size_t driven = 0, following = 0;
  for (const std::vector<double>& joint : fits) {
    if (joint.empty()) continue;
    ++driven;
    const double fit = quantile_of(joint, 0.67);
    if (fit < kFollowingFit) continue;
    ++following;
    merit += std::pow(fit, 4);
  }
  return 2 * following >= driven ? merit : 0;
}

/// Targets that are named as the state's elements are, and cover the same values.
bool should_follow(const Arm& arm, const DatasetInfo& info, std::span<const Motion* const> sample) {
  const Feature& action = info.schema.features[arm.action];
  const std::vector<std::string> names = element_names_of(action);
  if (names.size() < 3 || names != element_names_of(info.schema.features[arm.state])) return false;
  int64_t seen = 0, overlapping = 0;
  for (const Motion* motion : sample) {
    for (const Joint& joint : arm.joints) {
      const Motion::Track* command = track_in(*motion, arm.action, joint.command);
      const Motion::Track* state = track_in(*motion, arm.state, joint.state);
      if (command == nullptr || state == nullptr) continue;
      ++seen;
      const double shared = std::min(command->max, state->max) - std::max(command->min, state->min);
      const double covered = std::max(command->max, state->max) - std::min(command->min, state->min);
      overlapping += command->role == Role::Target && !is_flat(command->values) && shared > 0.3 * covered;
    }
  }
  return 2 * overlapping > seen;
}

}  // namespace

std::vector<JointPath> paths_of(const Arm& arm, const Motion& motion, const DatasetInfo& info) {
  std::vector<JointPath> paths(arm.joints.size());
  if (motion.length() < kStepsToFollow) return paths;
  const int64_t steps = move_steps(info, motion.length());
  for (size_t i = 0; i < paths.size(); ++i) {
    const Motion::Track* command = track_in(motion, arm.action, arm.joints[i].command);
    const Motion::Track* state = track_in(motion, arm.state, arm.joints[i].state);
    if (command == nullptr || state == nullptr) continue;
    JointPath& path = paths[i];
    path.given = command->values;
    path.command = command->values;
    if (arm.joints[i].is_summed) std::partial_sum(path.command.begin(), path.command.end(), path.command.begin());
    path.state = state->values;
    path.command_moves = moves_of(path.command, steps);
    path.state_moves = moves_of(path.state, steps);
  }
  return paths;
}

/// Tries lags one move apart, and then climbs from the best of them.
int64_t best_lag_of(std::span<const JointPath* const> paths, const DatasetInfo& info) {
  if (paths.empty()) return 0;
  const int64_t length = std::ssize(paths.front()->command);
  const int64_t longest = std::min(length / 4, whole_steps(kLongestLagSeconds, info, 4));
  int64_t best = 0;
  double best_fit = -static_cast<double>(paths.size());
  const auto attempt = [&](int64_t lag) {
    if (std::abs(lag) > longest) return false;
    double fit = 0;
    for (const JointPath* path : paths) fit += path->fit_at(lag);
    // Between equals, as in steady motion, the shorter lag stays.
    if (fit <= best_fit + 1e-6) return false;
    best = lag;
    best_fit = fit;
    return true;
  };
  const int64_t stride = std::max(move_steps(info, length), longest / 10);
  attempt(0);
  for (int64_t lag = stride; lag <= longest; lag += stride) {
    attempt(lag);
    attempt(-lag);
  }
  for (int64_t step = stride / 2; step > 0;) {
    if (!attempt(best + step) && !attempt(best - step)) step /= 2;
  }
  return best;
}

std::vector<Arm> find_arms(const DatasetInfo& info, std::span<const Motion* const> sample) {
  std::vector<const Motion*> few;
  for (const int64_t i : evenly_chosen(std::ssize(sample), kEpisodesToPair)) few.push_back(sample[i]);
  std::vector<size_t> actions, states;
  for (size_t i = 0; i < info.schema.features.size(); ++i) {
    const Feature& feature = info.schema.features[i];
    if (!is_small_signal(feature) || !is_float(feature.dtype)) continue;
    if (is_action(feature)) actions.push_back(i);
    if (!is_action(feature) && has_role(feature, Role::State)) states.push_back(i);
  }

  std::vector<std::pair<double, Arm>> candidates;
  for (const size_t action : actions) {
    const Role role = role_of(info.schema.features[action]);
    for (const size_t state : states) {
      check_interrupt();
      for (Arm& arm : layouts_of(info.schema, action, state, few)) {
        // Targets are preferred, since they show more. One element agrees with another too easily to pick it out.
        if (arm.joints.size() == 1 && !arm.is_mirrored) continue;
        if (role != Role::Target && !arm.is_reordered) {
          candidates.emplace_back(0.9 * merit_of(as_summed(arm), info, few), as_summed(arm));
        }
        if (role == Role::Delta || role == Role::Velocity) continue;
        const double merit = merit_of(arm, info, few);
        arm.is_presumed = merit == 0 && should_follow(arm, info, few);
        candidates.emplace_back(arm.is_presumed ? 0.01 : merit, arm);
      }
    }
  }
  std::vector<Arm> arms;
  for (;;) {
    const auto best = std::ranges::max_element(candidates, {}, &std::pair<double, Arm>::first);
    if (best == candidates.end() || best->first == 0) return arms;
    const Arm& arm = arms.emplace_back(best->second);
    std::erase_if(candidates, [&](const auto& other) {
      return other.second.action == arm.action || other.second.state == arm.state;
    });
  }
}

}  // namespace robospool::takes
