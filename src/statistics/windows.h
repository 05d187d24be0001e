#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/resources.h"
#include "statistics/statistics.h"

/// Statistics of windows of steps, whose values may depend on the step at which the window starts.
namespace robospool {

/// One episode's numbers, step after step, and the steps at which its windows start.
struct Trajectory {
  std::vector<double> values;
  /// Only where the windows are made relative to them.
  std::vector<double> states;
  std::vector<int64_t> starts;
};

struct WindowRule {
  /// The numbers in one step.
  int64_t width = 1;
  /// From the start. An episode's first and last steps stand for those beyond them.
  std::vector<int64_t> offsets{0};
  /// If set, it changes `count` rows in place against the state at the start. It is called from many threads.
  std::function<void(const double* state, double* rows, int64_t count)> make_relative;
  int64_t state_width = 0;

  /// The numbers in one window.
  int64_t size() const { return width * std::ssize(offsets); }
  /// Fills `rows` with size() numbers.
  void write(const Trajectory& trajectory, int64_t start, double* rows) const;
};

/// Calls its argument with each episode, and gives the same each time.
using ForEachTrajectory = std::function<void(const std::function<void(Trajectory)>&)>;

/// Exact, in bounded memory, and the same for any resources. It goes over the episodes about three times.
/// A window's numbers are dealt out to `dimensions` in turn. With rule.size() of them, each position of the window has
/// its own, and the count is that of the windows. With fewer the positions are pooled, and it is that of their steps.
Statistics measure_windows(const WindowRule& rule, int64_t dimensions, const ForEachTrajectory& episodes,
                           const Resources& resources);

}  // namespace robospool
