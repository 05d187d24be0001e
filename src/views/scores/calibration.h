#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/dataset.h"

/// What is usual in a dataset's states and actions, as a sample of its episodes shows.
namespace robospool::scores {

/// One element of a state or an action.
struct Element {
  size_t feature;
  int64_t index;
  Role role;
  bool is_action;
  bool is_gripper;

  bool is_change() const { return role == Role::Delta || role == Role::Velocity; }
};

/// One element over an episode.
using Series = std::vector<double>;
/// One Series for each element. Empty for an episode with no steps, or with an element that is never finite.
using Signals = std::vector<Series>;

/// Those that tell of the robot's motion.
std::vector<Element> elements_of(const Schema& schema);
/// A value that is not finite gives way to the one before it.
Signals signals_of(std::span<const Element> elements, const Episode& episode);

/// An element that shows where the robot is.
struct Coordinate {
  size_t element;
  /// Its usual range.
  double range;
  /// False for one that only jitters, as an unused joint does.
  bool moves;
};

/// An element of the action, and the element of the state that follows it.
struct Follower {
  size_t command;
  size_t state;
  /// Whether the command is for the state's change over one step, of which it gives `gain` for each of its units.
  bool is_change = false;
  double gain = 1;
  int64_t lag = 0;
  /// The usual range of the state, or of its change.
  double range = 0;

  /// Calls `visit` with what was commanded and what came of it, at every `stride`th step.
  template <typename Visit>
  void for_each_pair(const Signals& signals, int64_t stride, const Visit& visit) const;
};

struct Calibration {
  std::vector<Element> elements;
  std::vector<Coordinate> coordinates;
  std::vector<Follower> followers;
};

Calibration calibrate(std::vector<Element> elements, std::span<const Signals> sample);

/// The change from one value to the next. An angle that wraps around goes the short way.
double step_between(double from, double to);
/// Where the element is at each step: changes are added up, and angles do not wrap.
Series path_of(const Element& element, const Series& values);

template <typename Visit>
void Follower::for_each_pair(const Signals& signals, int64_t stride, const Visit& visit) const {
  const Series& commands = signals[command];
  const Series& states = signals[state];
  for (int64_t step = 0; step + lag + (is_change ? 1 : 0) < std::ssize(commands); step += stride) {
    const double reached = states[step + lag];
    if (is_change) {
      visit(gain * commands[step], step_between(reached, states[step + lag + 1]));
    } else {
      visit(reached + step_between(reached, commands[step]), reached);
    }
  }
}

}  // namespace robospool::scores
