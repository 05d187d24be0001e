#include "views/steps/state_fits.h"

#include <algorithm>
#include <functional>

#include "model/rotation.h"
#include "statistics/line_fit.h"

namespace robospool::fitting {
namespace {

/// A rotation at each sampled step, which is NaN in the gaps.
std::vector<Quaternion> rotations_in(const std::vector<Series>& elements, int64_t first, Rotation form) {
  constexpr size_t kMostSteps = 500;
  std::vector<Quaternion> rotations(std::min(elements[first].size(), kMostSteps));
  for (size_t t = 0; t < rotations.size(); ++t) {
    std::array<double, 4> values{};
    for (int64_t i = 0; i < width_of(form); ++i) values.at(i) = elements[first + i][t];
    rotations[t] = read_rotation(form, values.data());
  }
  return rotations;
}

/// Calls `visit` with the first element and the form of each run that could be a rotation.
template <typename Visit>
void for_each_rotation(const std::vector<Series>& elements, const Visit& visit) {
  for (int64_t first = 0; first + 3 <= std::ssize(elements); ++first) {
    for (const Rotation form : {Rotation::AxisAngle, Rotation::Rpy}) visit(first, form);
    if (first + 4 > std::ssize(elements) || !is_quaternion(elements, first)) continue;
    for (const Rotation form : {Rotation::QuaternionXyzw, Rotation::QuaternionWxyz}) visit(first, form);
  }
}

}  // namespace

StateFits best_fits(const ActionElement& action, const std::vector<SampledFeature>& states, std::optional<double> fps) {
  StateFits best;
  for (const SampledFeature& state : states) {
    for (int64_t j = 0; j < std::ssize(state.elements); ++j) {
      const Series& values = state.elements[j];
      const bool is_in_place = j == action.index;
      for (const int64_t lag : kLags) {
        LineFit level;
        LineFit change;
        for (int64_t t = 0; t + lag + 1 < std::ssize(action.values); ++t) {
          level.add_if_finite(action.values[t], values[t + lag]);
          change.add_if_finite(action.values[t], values[t + lag + 1] - values[t + lag]);
        }
        if (is_in_place) best.equality = std::max(best.equality, level.of_equality());
        // Of fits that are as good, the one with the element in the same place wins.
        if (const double fit = level.of_line() + (is_in_place ? 1e-9 : 0); fit > best.target) {
          best.target = fit;
          best.state = &state;
          best.followed = j;
        }
        // Any values that stay on one side of zero are roughly in proportion to a steady motion. So unless the two also
        // vary together, the units must agree. Even that is chance for a gripper that is held, unless the state has it
        // in the same place.
        const double gain = std::abs(change.gain());
        const bool has_units =
            (!action.may_be_held || is_in_place) && (is_near(gain, 1) || (fps && is_near(gain, 1 / *fps)));
        const double fit = has_units            ? change.of_proportion()
                           : action.is_constant ? 0
                                                : std::min(change.of_proportion(), change.of_line());
        if (fit > best.change) {
          best.change = fit;
          best.gain = gain;
        }
      }
    }
  }
  return best;
}

bool is_difference(const Series& action, const std::vector<SampledFeature>& states) {
  return std::ranges::any_of(states, [&](const SampledFeature& state) {
    return std::ranges::any_of(state.elements, [&](const Series& values) {
      LineFit change;
      for (size_t t = 0; t + 1 < action.size(); ++t) change.add_if_finite(action[t], values[t + 1] - values[t]);
      return change.xx == 0 || change.of_equality() > 1 - 1e-7;
    });
  });
}

bool is_quaternion(const std::vector<Series>& elements, int64_t first) {
  bool has_any = false;
  for (size_t t = 0; t < elements[first].size(); ++t) {
    double square = 0;
    for (int64_t i = first; i < first + 4; ++i) square += elements[i][t] * elements[i][t];
    if (std::abs(square - 1) > 1e-4) return false;
    has_any |= !std::isnan(square);
  }
  return has_any;
}

std::vector<RoleRun> fitted_rotations(const std::vector<Series>& action, const std::vector<SampledFeature>& states) {
  using Turns = std::vector<std::array<double, 3>>;
  std::vector<Turns> observed;
  for (const SampledFeature& state : states) {
    for_each_rotation(state.elements, [&](int64_t first, Rotation form) {
      const std::vector<Quaternion> poses = rotations_in(state.elements, first, form);
      Turns& turns = observed.emplace_back();
      for (size_t t = 0; t + 1 < poses.size(); ++t) turns.push_back((poses[t + 1] * poses[t].inverse()).vector());
    });
  }
  std::vector<std::pair<double, RoleRun>> matches;
  for_each_rotation(action, [&](int64_t first, Rotation form) {
    Turns commanded;
    for (const Quaternion& turn : rotations_in(action, first, form)) commanded.push_back(turn.vector());
    double best = 0;
    for (const Turns& turns : observed) {
      LineFit fit;
      for (size_t t = 0; t < turns.size(); ++t) {
        for (size_t axis = 0; axis < 3; ++axis) fit.add_if_finite(commanded[t].at(axis), turns[t].at(axis));
      }
      best = std::max(best, fit.of_equality());
    }
    if (best > kNearlyExactFit) matches.emplace_back(best, RoleRun{Role::Delta, first, first + width_of(form), form});
  });

  std::ranges::stable_sort(matches, std::greater(), &std::pair<double, RoleRun>::first);
  std::vector<RoleRun> runs(matches.size());
  std::ranges::transform(matches, runs.begin(), &std::pair<double, RoleRun>::second);
  return runs;
}

}  // namespace robospool::fitting
