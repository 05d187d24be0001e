#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/episode.h"

namespace robospool {

/// How an episode's new steps come from the rows that were read. Trims and changes of rate differ only in this.
///
/// A new step shows one row, and stands for the time until the next row that is shown. So with `shown` {0, 3, 6} the
/// first new step has the state of row 0 and the rewards of rows 0 to 2. With {0, 0, 1, 1}, two steps share each row.
struct StepMap {
  /// The row that each new step shows. It never decreases.
  std::vector<int64_t> shown;
  /// The row after those that the last new step stands for.
  int64_t end = 0;
  /// The rows whose rewards, outcomes and events must survive.
  StepRange preserved;
  /// The old episode's step at row 0, and its length.
  int64_t offset = 0;
  int64_t old_length = 0;
  std::optional<double> old_fps;
  std::optional<double> new_fps;

  int64_t size() const { return std::ssize(shown); }
  /// Whether each new step is one row, and they follow each other.
  bool is_cut() const { return old_fps == new_fps; }

  /// The rows that a new step stands for, with the other steps that show the same row.
  StepRange rows_of(int64_t step) const {
    const int64_t next = steps_showing(shown[step]).end();
    return {shown[step], (next < size() ? shown[next] : end) - shown[step]};
  }

  /// If no step shows the row, the count is 0 and `first` is the first step after it.
  StepRange steps_showing(int64_t row) const {
    const auto steps = std::ranges::equal_range(shown, row);
    return {steps.begin() - shown.begin(), std::ssize(steps)};
  }

  /// The first step that shows the row, else the nearest, or the earlier of two. There must be a step.
  int64_t nearest_step(int64_t row) const {
    const int64_t after = steps_showing(row).first;
    const bool is_earlier = after == size() || (after > 0 && row - shown[after - 1] <= shown[after] - row);
    return is_earlier ? after - 1 : after;
  }
};

}  // namespace robospool
