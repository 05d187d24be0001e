#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/hash.h"
#include "model/episode.h"

namespace robospool {

/// The steps of one dataset at which samples may begin, and how often each does.
///
/// The steps lie end to end on a line, each as long as its weight, and a round takes size() evenly spaced points of it.
/// So a step is drawn as often as its weight asks, rounded up or down, and with equal weights exactly once. The points
/// begin at an `offset`, any random bits, which decides the rounding.
class StartTable {
 public:
  /// Steps of one weight, which is above 0.
  struct Run {
    StepRange steps;
    double weight = 1;
  };

  /// The runs of each episode, in order. Throws Usage if there is none.
  explicit StartTable(const std::vector<std::vector<Run>>& episodes);

  /// The number of steps in the runs.
  int64_t size() const { return size_; }
  /// By episode, the draws of a round.
  std::vector<int64_t> counts(uint64_t offset) const;
  /// The step of one of an episode's draws.
  int64_t step(int64_t episode, int64_t draw, uint64_t offset) const;
  /// An episode's steps, whatever their weights.
  std::vector<int64_t> steps_of(int64_t episode) const;
  void add_to(Hasher& hasher) const;

 private:
  struct Stretch {
    /// On the line, where the next begins.
    int64_t end;
    int32_t first_step;
    int32_t steps;
  };

  int64_t start_of(size_t stretch) const { return stretch == 0 ? 0 : stretches_[stretch - 1].end; }
  int64_t draws_before(int64_t episode, uint64_t offset) const;

  int64_t size_ = 0;
  std::vector<Stretch> stretches_;
  /// Each episode's first stretch, and then their number.
  std::vector<size_t> firsts_{0};
};

}  // namespace robospool
