#include "loader/start_table.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "loader/rank_share.h"

namespace robospool {
namespace {

/// The distance between two points on the line. Saved states depend on it.
constexpr int64_t kPointSpacing = 1 << 20;

}  // namespace

StartTable::StartTable(const std::vector<std::vector<Run>>& episodes) {
  double heaviest = 0;
  for (const std::vector<Run>& runs : episodes) {
    for (const Run& run : runs) heaviest = std::max(heaviest, run.weight);
  }
  const auto mass_of = [&](const Run& run) { return static_cast<double>(run.steps.count) * (run.weight / heaviest); };
  double total = 0;
  for (const std::vector<Run>& runs : episodes) {
    for (const Run& run : runs) {
      size_ += run.steps.count;
      total += mass_of(run);
    }
  }
  if (size_ == 0) throw Error(ErrorKind::Usage, "starts and sample_weights leave no step at which a sample may begin");
  const int64_t length = size_ * kPointSpacing;
  const double scale = static_cast<double>(length) / total;
  double mass = 0;
  for (const std::vector<Run>& runs : episodes) {
    for (const Run& run : runs) {
      mass += mass_of(run);
      stretches_.push_back({std::min<int64_t>(std::llround(mass * scale), length),
                            static_cast<int32_t>(run.steps.first), static_cast<int32_t>(run.steps.count)});
    }
    firsts_.push_back(stretches_.size());
  }
  stretches_.back().end = length;
}

int64_t StartTable::draws_before(int64_t episode, uint64_t offset) const {
  return (start_of(firsts_[episode]) - static_cast<int64_t>(offset % kPointSpacing) + kPointSpacing - 1) /
         kPointSpacing;
}

std::vector<int64_t> StartTable::counts(uint64_t offset) const {
  std::vector<int64_t> counts(firsts_.size() - 1);
  for (int64_t episode = 0; episode < std::ssize(counts); ++episode) {
    counts[episode] = draws_before(episode + 1, offset) - draws_before(episode, offset);
  }
  return counts;
}

int64_t StartTable::step(int64_t episode, int64_t draw, uint64_t offset) const {
  const int64_t point =
      (draws_before(episode, offset) + draw) * kPointSpacing + static_cast<int64_t>(offset % kPointSpacing);
  const auto own = std::span(stretches_).subspan(firsts_[episode], firsts_[episode + 1] - firsts_[episode]);
  const auto found = std::ranges::upper_bound(own, point, {}, &Stretch::end);
  const int64_t start = start_of(firsts_[episode] + (found - own.begin()));
  return found->first_step + share_of(point - start, found->steps, found->end - start);
}

std::vector<int64_t> StartTable::steps_of(int64_t episode) const {
  std::vector<int64_t> steps;
  for (size_t i = firsts_[episode]; i < firsts_[episode + 1]; ++i) {
    for (int64_t step = 0; step < stretches_[i].steps; ++step) steps.push_back(stretches_[i].first_step + step);
  }
  return steps;
}

void StartTable::add_to(Hasher& hasher) const {
  for (const size_t first : firsts_) hasher.add(static_cast<int64_t>(first));
  for (const auto& [end, first_step, steps] : stretches_) hasher.add(end).add(first_step).add(steps);
}

}  // namespace robospool
