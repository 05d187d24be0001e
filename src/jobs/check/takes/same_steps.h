#pragma once

#include <algorithm>
#include <vector>

#include "jobs/check/motion_check.h"

namespace robospool::takes {

/// The steps t of one episode for which the other has a step t + shift.
inline Stretch overlap_of(int64_t length, int64_t other_length, int64_t shift) {
  return {std::max<int64_t>(0, -shift), std::min(length, other_length - shift)};
}

/// The differences between two series, step by step.
class Residual {
 public:
  void add(double difference) {
    squares_ += difference * difference;
    if (count_ > 0) changes_ += (difference - last_) * (difference - last_);
    last_ = difference;
    ++count_;
  }
  /// Of another element at the same steps.
  void merge(const Residual& other);

  /// The root of the mean square.
  double size() const;
  /// Rounding and noise differ from step to step. Two takes of one script differ smoothly, however little.
  bool is_slight_beside(double range) const;

 private:
  double squares_ = 0;
  double changes_ = 0;
  double last_ = 0;
  int64_t count_ = 0;
};

/// Reads two episodes, and tells whether step t of the first is step t + shift of the second: in its numbers, its
/// instruction and its pictures. Two pictures of each camera are decoded, unless the stored ones agree.
class SameSteps {
 public:
  explicit SameSteps(const Dataset& dataset) : dataset_(dataset) {}

  /// From any thread. Episodes that cannot be read are not the same.
  bool operator()(int64_t first, int64_t second, int64_t shift) const;

 private:
  bool has_same_numbers(const Episode& first, const Episode& second, int64_t shift) const;
  bool has_same_pictures(int64_t first, int64_t second, int64_t shift) const;

  const Dataset& dataset_;
  const std::vector<SignalTraits> signals_ = signal_traits_of(dataset_.schema());
};

}  // namespace robospool::takes
