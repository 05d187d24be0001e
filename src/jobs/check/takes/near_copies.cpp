#include "jobs/check/takes/near_copies.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "base/parallel.h"
#include "base/text.h"
#include "jobs/check/takes/pace.h"
#include "jobs/check/takes/same_steps.h"
#include "statistics/quantile.h"

namespace robospool::takes {
namespace {

constexpr double kGridCells = 48;
constexpr double kTraceLevels = 20000;
constexpr size_t kLandmarks = 24;
/// These bound the work for one episode, however many others are like it.
constexpr int64_t kNeighboursOfLandmark = 8;
constexpr size_t kMatchesToTry = 4;

constexpr int64_t kStepsToShare = 10;
/// Of the shorter episode.
constexpr double kLeastOverlap = 0.6;

/// SplitMix64's mixing.
uint64_t scrambled(uint64_t bits) {
  bits += 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

uint64_t cell_of(double value) {
  constexpr double kLargest = 1e15;
  return std::abs(value) < kLargest ? static_cast<uint64_t>(static_cast<int64_t>(std::floor(value))) : 0;
}

}  // namespace

NearCopies::NearCopies(const Dataset& dataset, std::span<const Motion* const> sample)
    : dataset_(dataset), sketches_(dataset.size()) {
  std::map<std::pair<size_t, size_t>, double> ranges;
  std::map<size_t, double> widest;
  for (const Motion* motion : sample) {
    for (const Motion::Track& track : motion->tracks()) {
      double& range = ranges[{track.feature, track.dimension}];
      range = std::max(range, track.max - track.min);
      widest[track.feature] = std::max(widest[track.feature], range);
    }
  }
  uint64_t draw = 0;
  for (const auto& [element, range] : ranges) {
    if (range == 0) continue;
    for (double& weight : weights_[element]) {
      draw = scrambled(draw);
      const double size = 0.5 + static_cast<double>(draw >> 11) * 0x1p-53;
      weight = (draw % 2 == 0 ? size : -size) / std::max(range, 0.1 * widest[element.first]);
    }
  }
  std::array<std::vector<double>, kDirections> spans;
  for (const Motion* motion : sample) {
    const std::vector<Projection> steps = project(*motion);
    for (size_t k = 0; k < kDirections && !steps.empty(); ++k) {
      const auto [min, max] = std::ranges::minmax(steps, {}, [&](const Projection& step) { return step[k]; });
      if (max[k] > min[k]) spans[k].push_back(max[k] - min[k]);
    }
  }
  for (size_t k = 0; k < kDirections; ++k) {
    const double span = quantile_of(spans[k], 0.75);
    for (auto& [element, weights] : weights_) weights[k] = span > 0 ? weights[k] / span : 0;
  }
}

std::vector<NearCopies::Projection> NearCopies::project(const Motion& motion) const {
  std::vector<Projection> steps(motion.tracks().empty() ? 0 : motion.length());
  for (const Motion::Track& track : motion.tracks()) {
    const auto found = weights_.find({track.feature, track.dimension});
    if (found == weights_.end()) continue;
    const Projection weights = found->second;
    for (size_t t = 0; t < steps.size(); ++t) {
      for (size_t k = 0; k < kDirections; ++k) steps[t][k] += weights[k] * track.values[t];
    }
  }
  return steps;
}

void NearCopies::add(int64_t number, const Motion& motion) {
  const std::vector<Projection> steps = project(motion);
  if (std::ssize(steps) < kStepsToShare || std::max(number, motion.length()) > std::numeric_limits<int32_t>::max())
    return;
  std::vector<uint64_t> cells(steps.size());
  Sketch& sketch = sketches_[number];
  sketch.trace.resize(steps.size());
  for (size_t t = 0; t < steps.size(); ++t) {
    for (const double value : steps[t]) cells[t] = scrambled(cells[t] ^ cell_of(value * kGridCells + 0.37));
    sketch.trace[t] = static_cast<uint16_t>(cell_of(steps[t][0] * kTraceLevels));
  }
  const size_t gap = whole_steps(0.1, dataset_.info(), 2);
  std::vector<Landmark> landmarks;
  for (size_t t = 0; t + 2 * gap < cells.size(); ++t) {
    // Every episode rests somewhere.
    if (cells[t] == cells[t + 2 * gap]) continue;
    const uint64_t hash = scrambled(cells[t] ^ scrambled(cells[t + gap] ^ scrambled(cells[t + 2 * gap])));
    landmarks.push_back({hash, static_cast<int32_t>(number), static_cast<int32_t>(t)});
  }
  std::ranges::sort(landmarks);
  landmarks.erase(std::ranges::unique(landmarks, {}, &Landmark::hash).begin(), landmarks.end());
  sketch.landmarks.assign(landmarks.begin(), landmarks.begin() + std::min(kLandmarks, landmarks.size()));
}

/// With earlier episodes, the likeliest first.
std::vector<NearCopies::Match> NearCopies::matches_of(int64_t number, std::span<const Landmark> index) const {
  std::vector<std::pair<int64_t, int64_t>> votes;
  for (const Landmark& landmark : sketches_[number].landmarks) {
    const int64_t at = std::ranges::lower_bound(index, landmark) - index.begin();
    for (int64_t i = at - 1; i >= std::max<int64_t>(0, at - kNeighboursOfLandmark); --i) {
      if (index[i].hash != landmark.hash) break;
      votes.emplace_back(index[i].episode, index[i].step - landmark.step);
    }
  }
  std::ranges::sort(votes);
  std::vector<std::array<int64_t, 3>> ranked;
  for (int64_t first = 0, end = 1; end <= std::ssize(votes); ++end) {
    if (end < std::ssize(votes) && votes[end].first == votes[first].first) continue;
    ranked.push_back({first - end, votes[first].first, votes[(first + end) / 2].second});
    first = end;
  }
  std::ranges::sort(ranked);
  std::vector<Match> matches;
  for (size_t i = 0; i < std::min(kMatchesToTry, ranked.size()); ++i) matches.push_back({ranked[i][1], ranked[i][2]});
  return matches;
}

/// Noise moves a landmark by a few steps.
std::optional<int64_t> NearCopies::fitting_shift(int64_t number, Match match) const {
  constexpr int64_t kSlack = 3;
  const std::vector<uint16_t>& own = sketches_[number].trace;
  const std::vector<uint16_t>& other = sketches_[match.other].trace;
  const double shortest = std::max<double>(kStepsToShare, kLeastOverlap * std::min(own.size(), other.size()));
  std::optional<int64_t> best;
  double least = std::numeric_limits<double>::infinity();
  for (int64_t shift = match.shift - kSlack; shift <= match.shift + kSlack; ++shift) {
    const Stretch shared = overlap_of(std::ssize(own), std::ssize(other), shift);
    if (shared.size() < shortest) continue;
    Residual residual;
    for (int64_t t = shared.first; t < shared.end; ++t) residual.add(static_cast<int16_t>(own[t] - other[t + shift]));
    // The projection's range in this episode may be less than its joints' ranges, so this test is the more lenient.
    if (residual.size() >= least || !residual.is_slight_beside(3 * kTraceLevels)) continue;
    least = residual.size();
    best = shift;
  }
  return best;
}

std::map<int64_t, int64_t> NearCopies::conclude(const std::set<int64_t>& repeats, int threads,
                                                Findings& findings) const {
  std::vector<Landmark> index;
  for (int64_t number = 0; number < std::ssize(sketches_); ++number) {
    const std::vector<Landmark>& landmarks = sketches_[number].landmarks;
    if (!repeats.contains(number)) index.insert(index.end(), landmarks.begin(), landmarks.end());
  }
  std::ranges::sort(index);

  // Of two, the shorter is the copy, or else the later. So one of any group remains.
  std::map<int64_t, Match> copies;
  std::mutex mutex;
  const SameSteps same_steps(dataset_);
  parallel_for(std::ssize(sketches_), threads, [&](int64_t number) {
    if (repeats.contains(number)) return;
    for (const Match& match : matches_of(number, index)) {
      const std::optional<int64_t> shift = fitting_shift(number, match);
      if (!shift || !same_steps(number, match.other, *shift)) continue;
      const bool is_copy = sketches_[number].trace.size() <= sketches_[match.other].trace.size();
      const Match original = is_copy ? Match{match.other, *shift} : Match{number, -*shift};
      const std::lock_guard lock(mutex);
      Match& known = copies.try_emplace(is_copy ? number : match.other, original).first->second;
      if (original.other < known.other) known = original;
      if (is_copy) return;
    }
  });
  std::map<int64_t, int64_t> originals;
  for (const auto& [number, original] : copies) {
    originals[number] = original.other;
    const int64_t length = std::ssize(sketches_[number].trace);
    const Stretch shared = overlap_of(length, std::ssize(sketches_[original.other].trace), original.shift);
    findings.warn("episode-near-copy", {.episode = number, .step = shared.first},
                  "{} of its {} are steps {} to {} of episode {}", format_count(shared.size()), counted(length, "step"),
                  shared.first + original.shift, shared.end + original.shift - 1, original.other);
  }
  return originals;
}

}  // namespace robospool::takes
