#include "views/scores/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/interrupt.h"
#include "model/columns.h"
#include "model/customary_names.h"
#include "model/feature_roles.h"
#include "statistics/line_fit.h"
#include "statistics/quantile.h"

namespace robospool::scores {
namespace {

/// No element's range counts as less than this share of its feature's median, or a joint that hardly moves would weigh
/// as much as the others.
constexpr double kLeastRange = 0.25;
constexpr int64_t kStepsToJudgeJitter = 8;
/// The steps by which a robot may trail its commands.
constexpr auto kLags = std::to_array<int64_t>({0, 1, 2, 3, 4, 5, 6, 8, 10, 12});
/// The share of a state's variation that a command must explain to be taken for its own.
constexpr double kLeastFit = 0.3;
/// Bounds the steps times the pairs of elements that are tried.
constexpr int64_t kMostProducts = 5'000'000;

/// Of the middle 90% of the values, or of all where those are alike.
double usual_range(const Series& values) {
  if (values.empty()) return 0;
  const double middle = quantile_of(values, 0.95) - quantile_of(values, 0.05);
  return middle > 0 ? middle : std::ranges::max(values) - std::ranges::min(values);
}

/// Whether neighbours differ by more than the values do from their mean. Empty if they never change, or are few.
std::optional<bool> jitters(const Series& path) {
  double mean = 0;
  for (const double value : path) mean += value / static_cast<double>(path.size());
  double spread = 0;
  double roughness = 0;
  for (size_t step = 1; step < path.size(); ++step) {
    spread += (path[step] - mean) * (path[step] - mean);
    roughness += (path[step] - path[step - 1]) * (path[step] - path[step - 1]);
  }
  if (roughness == 0 || std::ssize(path) < kStepsToJudgeJitter) return std::nullopt;
  return roughness > spread;
}

Coordinate measured_coordinate(size_t position, const Element& element, std::span<const Signals> sample) {
  Series all;
  int64_t votes_for_jitter = 0;
  for (const Signals& signals : sample) {
    const Series path = path_of(element, signals[position]);
    all.insert(all.end(), path.begin(), path.end());
    if (const auto vote = jitters(path)) votes_for_jitter += *vote ? 1 : -1;
  }
  return {position, usual_range(all), votes_for_jitter <= 0};
}

/// States and targets. Changes serve only without a state, since adding them up adds up their bias too, and actions
/// of unknown role only where there is nothing else.
std::vector<Coordinate> find_coordinates(const std::vector<Element>& elements, std::span<const Signals> sample) {
  const bool has_state = std::ranges::count(elements, Role::State, &Element::role) > 0;
  const bool has_roles = std::ranges::count(elements, Role::Action, &Element::role) < std::ssize(elements);
  std::vector<Coordinate> own;
  for (size_t i = 0; i < elements.size(); ++i) {
    if ((has_roles && elements[i].role == Role::Action) || (has_state && elements[i].is_change())) continue;
    own.push_back(measured_coordinate(i, elements[i], sample));
  }
  std::vector<Coordinate> coordinates;
  for (Coordinate coordinate : own) {
    Series ranges;
    for (const Coordinate& other : own) {
      if (elements[other.element].feature == elements[coordinate.element].feature) ranges.push_back(other.range);
    }
    // A gripper has units of its own.
    const bool has_floor = !elements[coordinate.element].is_gripper || coordinate.range == 0;
    std::ranges::sort(ranges);
    if (has_floor) coordinate.range = std::max(coordinate.range, kLeastRange * ranges[(ranges.size() - 1) / 2]);
    if (coordinate.range > 0 && std::isfinite(coordinate.range)) coordinates.push_back(coordinate);
  }
  if (std::ranges::none_of(coordinates, &Coordinate::moves)) {
    for (Coordinate& coordinate : coordinates) coordinate.moves = true;
  }
  return coordinates;
}

struct Match {
  Follower follower;
  /// The share of the variation of what came that the command explains.
  double fit = 0;
};

/// Finds the gain too, for a change.
Match match_of(Follower follower, std::span<const Signals> sample, int64_t stride) {
  follower.gain = 1;
  LineFit fit;
  for (const Signals& signals : sample) {
    follower.for_each_pair(signals, stride, [&](double commanded, double reached) { fit.add(commanded, reached); });
  }
  if (!(fit.y_variation() > 1e-12 * fit.yy && fit.xx > 0)) return {follower};
  if (follower.is_change) follower.gain = fit.gain();
  const double error = follower.is_change ? fit.yy - follower.gain * fit.xy : fit.squared_difference();
  return {follower, 1 - error / fit.y_variation()};
}

Match best_match(size_t command, const std::vector<Element>& elements, std::span<const Signals> sample,
                 int64_t stride) {
  Match best{.fit = -HUGE_VAL};
  const auto consider = [&](const Follower& follower) {
    const Match match = match_of(follower, sample, stride);
    if (match.fit > best.fit) best = match;
  };
  const Element& own = elements[command];
  for (size_t state = 0; state < elements.size(); ++state) {
    if (elements[state].role != Role::State) continue;
    if (!own.is_change()) consider({.command = command, .state = state, .lag = 1});
    if (own.role != Role::Target) consider({.command = command, .state = state, .is_change = true});
  }
  for (Follower follower = best.follower; const int64_t lag : kLags) {
    follower.lag = lag;
    consider(follower);
  }
  return best;
}

std::vector<Follower> find_followers(const std::vector<Element>& elements, std::span<const Signals> sample) {
  const int64_t states = std::ranges::count(elements, Role::State, &Element::role);
  int64_t steps = 0;
  for (const Signals& signals : sample) steps += std::ssize(signals.front());
  const int64_t stride = 1 + steps * states * std::ranges::count(elements, true, &Element::is_action) / kMostProducts;
  std::vector<Follower> followers;
  for (size_t command = 0; command < elements.size() && states > 0; ++command) {
    // A gripper that holds something stops short of its command.
    if (!elements[command].is_action || elements[command].is_gripper) continue;
    check_interrupt();
    auto [follower, fit] = best_match(command, elements, sample, stride);
    if (fit < kLeastFit) continue;
    Series outcomes;
    for (const Signals& signals : sample) {
      follower.for_each_pair(signals, 1, [&](double /*commanded*/, double reached) { outcomes.push_back(reached); });
    }
    follower.range = usual_range(outcomes);
    followers.push_back(follower);
  }
  return followers;
}

}  // namespace

double step_between(double from, double to) {
  constexpr double kTurn = 2 * std::numbers::pi;
  const double step = to - from;
  const bool wraps = std::abs(std::abs(step) - kTurn) < 0.1 * kTurn && std::max(std::abs(from), std::abs(to)) < 6.3;
  return wraps ? step - std::copysign(kTurn, step) : step;
}

Series path_of(const Element& element, const Series& values) {
  Series path(values.size(), element.is_change() ? 0 : values.front());
  for (size_t step = 1; step < path.size(); ++step) {
    path[step] =
        path[step - 1] + (element.is_change() ? values[step - 1] : step_between(values[step - 1], values[step]));
  }
  return path;
}

std::vector<Element> elements_of(const Schema& schema) {
  std::vector<Element> elements;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    const Feature& feature = schema.features[i];
    if (feature.scope != Scope::Step || !feature.is_dense_numbers() || feature.is_optional) continue;
    if (!is_small_signal(feature)) continue;
    const std::vector<std::string> names = element_names_of(feature);
    const bool commands = is_action(feature);
    for (const RoleRun& run : roles_of(feature)) {
      for (int64_t index = run.first; index < run.end; ++index) {
        const Element element{i, index, run.role, commands && run.role != Role::State,
                              is_named_as_gripper(names.empty() ? feature.name : names[index])};
        // As a quaternion or a matrix, a change of rotation cannot be added up.
        const bool is_sum = element.is_change() && width_of(run.rotation) <= 3;
        if (is_sum || run.role == Role::State || run.role == Role::Target || run.role == Role::Action) {
          elements.push_back(element);
        }
      }
    }
  }
  return elements;
}

Signals signals_of(std::span<const Element> elements, const Episode& episode) {
  Signals signals;
  Series rows;
  for (size_t i = 0; i < elements.size() && episode.length > 0; ++i) {
    const Element& element = elements[i];
    if (i == 0 || element.feature != elements[i - 1].feature) {
      rows = numbers_as_doubles(episode.columns[element.feature].values);
    }
    const int64_t width = std::ssize(rows) / episode.length;
    Series& series = signals.emplace_back(episode.length);
    for (int64_t step = 0; step < episode.length; ++step) series[step] = rows[step * width + element.index];
    const auto first = std::ranges::find_if(series, [](double value) { return std::isfinite(value); });
    if (first == series.end()) return {};
    for (double held = *first; double& value : series) value = held = std::isfinite(value) ? value : held;
  }
  return signals;
}

Calibration calibrate(std::vector<Element> elements, std::span<const Signals> sample) {
  if (sample.empty()) return {};
  std::vector<Coordinate> coordinates = find_coordinates(elements, sample);
  std::vector<Follower> followers = find_followers(elements, sample);
  return {std::move(elements), std::move(coordinates), std::move(followers)};
}

}  // namespace robospool::scores
