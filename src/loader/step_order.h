#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "loader/gatherer.h"
#include "loader/permutation.h"

namespace robospool {

/// Runs of steps laid end to end, one for each episode.
class StepRanges {
 public:
  explicit StepRanges(std::span<const int64_t> lengths);

  int64_t size() const { return starts_.back(); }
  Sample at(int64_t position) const;

 private:
  std::vector<int64_t> starts_{0};
};

/// A dataset's steps in some order, which is computed for any position and never stored.
class StepOrder {
 public:
  /// As they are stored.
  static StepOrder in_order(std::span<const int64_t> lengths) { return {lengths, 0}; }
  /// Blocks of `block_steps` neighbours, shuffled. Blocks are counted from each episode's start, where its video has a
  /// key frame; what is left over at the episodes' ends is joined into further blocks. Blocks of 1 give a uniform
  /// shuffle.
  static StepOrder shuffled(std::span<const int64_t> lengths, int64_t block_steps) { return {lengths, block_steps}; }

  int64_t size() const { return blocks_.size() + ends_.size(); }
  /// The step at `position` in the order that `key` stands for.
  Sample at(int64_t position, uint64_t key) const;

 private:
  StepOrder(std::span<const int64_t> lengths, int64_t block_steps);

  int64_t shuffled_position(int64_t position, uint64_t key) const;

  int64_t block_steps_;
  std::vector<int64_t> steps_in_blocks_;
  StepRanges blocks_;
  StepRanges ends_;
};

}  // namespace robospool
