#include "loader/step_order.h"

#include <algorithm>

namespace robospool {
namespace {

template <typename Function>
std::vector<int64_t> mapped(std::span<const int64_t> lengths, const Function& function) {
  std::vector<int64_t> results(lengths.size());
  std::ranges::transform(lengths, results.begin(), function);
  return results;
}

int64_t left_over(int64_t length, int64_t block_steps) { return block_steps == 0 ? 0 : length % block_steps; }

}  // namespace

StepRanges::StepRanges(std::span<const int64_t> lengths) {
  starts_.reserve(lengths.size() + 1);
  for (const int64_t length : lengths) starts_.push_back(starts_.back() + length);
}

Sample StepRanges::at(int64_t position) const {
  const auto start = std::prev(std::ranges::upper_bound(starts_, position));
  return {start - starts_.begin(), position - *start};
}

StepOrder::StepOrder(std::span<const int64_t> lengths, int64_t block_steps)
    : block_steps_(block_steps),
      steps_in_blocks_(mapped(lengths, [&](int64_t length) { return length - left_over(length, block_steps); })),
      blocks_(steps_in_blocks_),
      ends_(mapped(lengths, [&](int64_t length) { return left_over(length, block_steps); })) {}

/// The very last block may be short, so it is put in among the others by hand.
int64_t StepOrder::shuffled_position(int64_t position, uint64_t key) const {
  const int64_t full_blocks = size() / block_steps_;
  const int64_t short_steps = size() % block_steps_;
  const int64_t short_start = static_cast<int64_t>(mixed(~key, 0) % (full_blocks + 1)) * block_steps_;
  if (position >= short_start + short_steps) {
    position -= short_steps;
  } else if (position >= short_start) {
    return full_blocks * block_steps_ + position - short_start;
  }
  return Permutation(full_blocks, key)(position / block_steps_) * block_steps_ + position % block_steps_;
}

Sample StepOrder::at(int64_t position, uint64_t key) const {
  if (block_steps_ > 0) position = shuffled_position(position, key);
  if (position < blocks_.size()) return blocks_.at(position);
  Sample sample = ends_.at(position - blocks_.size());
  sample.step += steps_in_blocks_[sample.episode];
  return sample;
}

}  // namespace robospool
