#include "jobs/check/takes/seams.h"

#include <algorithm>
#include <cmath>

#include "jobs/check/takes/pace.h"

namespace robospool::takes {
namespace {

/// A take is no shorter. Simulators also settle in their first steps.
constexpr int64_t kShortestTake = 6;
/// A leap is measured against this many changes on either side.
constexpr int64_t kNeighbours = 3;
constexpr double kLeapOverNeighbours = 3;
constexpr double kPlainOverNeighbours = 4.5;
// Shares of a joint's range: what counts for one, and what one of them must reach.
constexpr double kSmallLeap = 0.02;
constexpr double kPlainLeap = 0.08;

double largest_beside(Series changes, int64_t at) {
  double largest = 0;
  for (int64_t i = std::max<int64_t>(0, at - kNeighbours); i <= at + kNeighbours && i < std::ssize(changes); ++i) {
    if (i != at) largest = std::max(largest, changes[i]);
  }
  return largest;
}

/// After steps were lost or a reading was held, the robot goes on as it leapt, and soon gets as far again.
bool goes_on(std::span<const Position> positions, int64_t step, const DatasetInfo& info) {
  double leap = 0, after = 0, both = 0;
  for (const auto& [track, scale] : positions) {
    const double leapt = (track->values[step] - track->values[step - 1]) / scale;
    const double moved = (track->values[step + kNeighbours] - track->values[step]) / scale / kNeighbours;
    leap += leapt * leapt;
    after += moved * moved;
    both += leapt * moved;
  }
  return both > 0.9 * std::sqrt(leap * after) && std::sqrt(leap) < steps_in(1, info) * std::sqrt(after);
}

void add_leaps(std::span<const Position> positions, int64_t length, const DatasetInfo& info,
               std::vector<int64_t>& leaps) {
  struct Tally {
    int64_t joints = 0;
    double largest = 0;
  };
  std::vector<Tally> tallies(length);
  std::vector<double> sizes(length - 1);
  for (const auto& [track, scale] : positions) {
    const std::vector<double>& values = track->values;
    for (int64_t t = 0; t + 1 < length; ++t) sizes[t] = std::abs(values[t + 1] - values[t]) / scale;
    std::optional<double> usual;
    for (int64_t step = kShortestTake; step + kShortestTake <= length; ++step) {
      const double size = sizes[step - 1];
      if (size < kSmallLeap || size < kLeapOverNeighbours * largest_beside(sizes, step - 1)) continue;
      // A switch, or a reading that is seldom renewed, changes only by leaps.
      if (!usual) {
        std::vector<double> changes = sizes;
        std::erase(changes, 0.0);
        usual = median_of(std::move(changes));
      }
      const double from = values[step - 1], to = values[step];
      const bool is_negated = std::abs(from + to) < 0.1 * std::abs(from - to) && std::abs(from) < 3.2;
      if (size < kLeapOverNeighbours * *usual || is_negated || is_wraparound(from, to)) continue;
      // A joint that was knocked springs back.
      if (std::abs(values[step + kShortestTake - 1] - from) < 0.4 * std::abs(to - from)) continue;
      // One whose readings come unevenly leaps only a little ahead on its way.
      const double before = (from - values[step - 1 - kNeighbours]) / (to - from);
      const double after = (values[step + kNeighbours] - to) / (to - from);
      if (std::min(before, after) / kNeighbours * steps_in(0.3, info) > 1) continue;
      ++tallies[step].joints;
      if (size < kPlainOverNeighbours * largest_beside(sizes, step - 1)) continue;
      tallies[step].largest = std::max(tallies[step].largest, size);
    }
  }
  const int64_t moved = std::ranges::count_if(positions, &Position::is_moved);
  const int64_t needed = std::max<int64_t>(2, moved / 4);
  for (int64_t step = 0; step < length; ++step) {
    const Tally& tally = tallies[step];
    // Where few of the joints leap, it may be a tracker's correction.
    const double plain = 2 * tally.joints > moved ? kPlainLeap : 2 * kPlainLeap;
    if (tally.joints >= needed && tally.largest >= plain && !goes_on(positions, step, info)) leaps.push_back(step);
  }
}

/// Entry i leads to picture i + 1.
std::vector<double> mean_changes_in(const Footage& footage) {
  std::vector<double> changes;
  for (size_t i = 1; i < footage.pictures.size(); ++i) changes.push_back(footage.pictures[i].change.mean);
  return changes;
}

}  // namespace

std::vector<int64_t> leaps_in(const Motion& motion, const DatasetInfo& info) {
  std::vector<int64_t> leaps;
  for (const std::vector<Position>& positions : positions_of(motion))
    add_leaps(positions, motion.length(), info, leaps);
  std::ranges::sort(leaps);
  // Two features may tell of one leap a step apart.
  const auto repeated = std::ranges::unique(leaps, [](int64_t a, int64_t b) { return b - a < kShortestTake; });
  leaps.erase(repeated.begin(), repeated.end());
  return leaps;
}

std::vector<int64_t> scene_changes_in(const Footage& footage, Series pace) {
  constexpr double kSceneLevels = 3;
  constexpr int kScenePixelLevels = 64;
  std::vector<int64_t> steps;
  if (pace.empty() || !footage.has_levels) return steps;
  const std::vector<double> changes = mean_changes_in(footage);
  const double least = std::max(kSceneLevels, kLeapOverNeighbours * quantile_of(changes, 0.9));
  const double usual_pace = mean_of(pace);
  for (int64_t step = kShortestTake; step + kShortestTake <= std::ssize(footage.pictures); ++step) {
    const Change& change = footage.pictures[step].change;
    if (change.mean < least || change.most < kScenePixelLevels) continue;
    const bool is_lighting = std::abs(change.shift) > 0.7 * change.mean;
    const bool is_sudden = change.mean > kPlainOverNeighbours * largest_beside(changes, step - 1);
    if (is_sudden && !is_lighting && mean_of(pace.subspan(step - 1 - kNeighbours, kNeighbours)) < usual_pace) {
      steps.push_back(step);
    }
  }
  return steps;
}

std::optional<int64_t> cut_near_an_end(const Footage& footage) {
  // A cut lies this near to an end, changes the average pixel this much, and dwarfs every other change.
  constexpr int64_t kEdgeFrames = 3;
  constexpr double kCutLevels = 12;
  constexpr double kCutOverUsual = 4;
  constexpr int64_t kChangesToJudge = 10;
  const std::vector<double> changes = mean_changes_in(footage);
  if (std::ssize(changes) < kChangesToJudge) return std::nullopt;
  const double usual = std::ranges::max(std::span(changes).subspan(kEdgeFrames, changes.size() - 2 * kEdgeFrames));
  const auto largest = std::ranges::max_element(changes);
  if (*largest < kCutLevels || *largest < kCutOverUsual * usual) return std::nullopt;
  return largest - changes.begin() + 1;
}

}  // namespace robospool::takes
