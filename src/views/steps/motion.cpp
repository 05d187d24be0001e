#include "views/steps/motion.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "model/columns.h"
#include "model/feature_roles.h"
#include "model/rotation.h"
#include "statistics/quantile.h"
#include "views/steps/action_roles.h"

namespace robospool {
namespace {

/// Values jitter, rather than move, if the mean difference between neighbours is this share of their range.
constexpr double kJitterShare = 0.1;
/// Noise stays below this many times the mean difference between neighbours. It may widen the margin so many times.
constexpr double kNoisePeak = 4;
constexpr double kMostNoise = 5;
/// So few steps may drift one way by chance. They are still if the next step moves this many times as far.
constexpr int64_t kFewSteps = 8;
constexpr double kAbruptStart = 100;
/// The share of a value that rounding to float32 may change.
constexpr double kRoundingError = 0x1p-22;

/// Where values turn back.
struct Reversals {
  int64_t count = 0;
  /// The largest move that was undone by the next. It is tiny where a smooth curve turns.
  double size = 0;
};

Reversals reversals_in(std::span<const double> values) {
  Reversals reversals;
  double before = 0;
  for (size_t step = 1; step < values.size(); ++step) {
    const double move = values[step] - values[step - 1];
    if (!(std::abs(move) > 0)) continue;
    if (move * before < 0) {
      ++reversals.count;
      reversals.size = std::max(reversals.size, std::min(std::abs(move), std::abs(before)));
    }
    before = move;
  }
  return reversals;
}

/// One element over an episode.
struct Track {
  std::vector<double> values;
  /// Whether it is at rest when it is zero, rather than when it is steady.
  bool is_change = false;
  /// The span of its values, and of zero if that is its rest. NaN is passed over.
  double range = 0;
  /// The mean difference between neighbours.
  double roughness = 0;
  bool is_jitter = false;
  /// It is a measured change, and so is not quite zero at rest.
  bool is_noisy = false;
};

Track measured_track(std::vector<double> values, bool is_change) {
  double lowest = is_change ? 0 : std::nan("");
  double highest = lowest;
  double travel = 0;
  for (size_t step = 0; step < values.size(); ++step) {
    lowest = std::fmin(lowest, values[step]);
    highest = std::fmax(highest, values[step]);
    if (step > 0) travel += std::fmax(0, std::abs(values[step] - values[step - 1]));
  }
  const double range = std::isfinite(highest - lowest) ? highest - lowest : 0;
  const double roughness = travel / static_cast<double>(values.size());
  // A grasp or two in a short episode is no jitter.
  const bool is_jitter = range <= kRoundingError * std::abs(highest) ||
                         (travel >= range * std::max(2.0, kJitterShare * static_cast<double>(values.size())) &&
                          reversals_in(values).count >= 4);
  return {std::move(values), is_change, range, roughness, is_jitter};
}

/// The tracks of one run of a feature's elements.
void add_tracks(const std::vector<double>& values, int64_t length, const RoleRun& run, bool is_change,
                std::vector<Track>& tracks) {
  const int64_t width = std::ssize(values) / length;
  // In most forms "no turn" is not all zeros, but as a vector it is.
  const bool is_turn = is_change && run.rotation != Rotation::None;
  for (int64_t element = 0; element < (is_turn ? 3 : run.end - run.first); ++element) {
    std::vector<double> own(length);
    for (int64_t step = 0; step < length; ++step) {
      const double* row = &values[step * width + run.first];
      own[step] = is_turn ? read_rotation(run.rotation, row).vector().at(element) : row[element];
    }
    tracks.push_back(measured_track(std::move(own), is_change));
  }
}

/// The first of `values`, which are the track's in either order, that belongs to a motion of more than `margin`.
std::optional<int64_t> first_moved(const Track& track, std::span<const double> values, double margin) {
  const auto start = std::ranges::find_if(values, [](double value) { return !std::isnan(value); });
  if (start == values.end()) return std::nullopt;
  double rest = track.is_change ? 0 : *start;
  const auto first_beyond = [&](double limit) -> int64_t {
    return std::ranges::find_if(values, [&](double value) { return std::abs(value - rest) > limit; }) - values.begin();
  };
  const int64_t clear = first_beyond(margin);
  if (clear == std::ssize(values)) return std::nullopt;

  // A measured change may have a bias.
  if (track.is_noisy) rest = *start;
  const double reach = std::abs(values[clear] - rest);
  if (clear == 0 || (clear <= kFewSteps && first_beyond(reach / kAbruptStart) >= clear)) return clear;
  const double swing = 2 * reversals_in(values.first(clear)).size;
  const double noise = track.is_noisy ? swing : std::min(margin, swing);
  const int64_t seen = std::min(clear, first_beyond(noise));
  // At the pace that it then has, it was hidden in the noise for this many steps.
  const double hidden = 2 * noise * static_cast<double>(clear - seen) / std::max(reach - noise, margin / 2);
  const int64_t earliest = track.is_change ? 0 : 1;
  return hidden < static_cast<double>(seen) ? std::max(earliest, seen - static_cast<int64_t>(hidden))
         : noise > 0                        ? earliest
                                            : seen;
}

double widest_range(const std::vector<Track>& tracks) {
  return std::ranges::max_element(tracks, {}, &Track::range)->range;
}

double median_range(const std::vector<Track>& tracks, bool of_changes) {
  std::vector<double> ranges;
  for (const Track& track : tracks) {
    if (track.is_change == of_changes) ranges.push_back(track.range);
  }
  return median_of(std::move(ranges));
}

bool shows_motion(Role role) {
  return role == Role::State || role == Role::Action || role == Role::Target || role == Role::Delta ||
         role == Role::Velocity;
}

}  // namespace

MotionDetector::MotionDetector(const Schema& schema, double tolerance) : tolerance_(tolerance) {
  for (size_t i = 0; i < schema.features.size(); ++i) {
    const Feature& feature = schema.features[i];
    std::vector<RoleRun> runs = roles_of(feature);
    std::erase_if(runs, [](const RoleRun& run) { return !shows_motion(run.role) || run.end == 0; });
    if (!runs.empty()) watched_.push_back({i, feature, std::move(runs), is_action(feature)});
  }

  // Where a state has an element for each of the only action's, a steady delta would show as motion there. So the role
  // of those elements does not matter.
  if (std::ranges::count(watched_, true, &Watched::is_action) != 1) return;
  int64_t state_width = 0;
  for (const Watched& one : watched_) {
    if (has_role(one.feature, Role::State)) state_width = std::max(state_width, value_count(one.feature.shape));
  }
  for (RoleRun& run : std::ranges::find(watched_, true, &Watched::is_action)->runs) {
    if (run.role == Role::Action && run.end <= state_width) run.role = Role::Target;
  }
}

std::vector<size_t> MotionDetector::features() const {
  std::vector<size_t> positions;
  positions.reserve(watched_.size());
  for (const Watched& one : watched_) positions.push_back(one.position);
  return positions;
}

std::optional<StepRange> MotionDetector::moving_steps(const Episode& episode) const {
  if (episode.length == 0) return std::nullopt;
  const std::optional<StepRange> steps = moving_steps(episode, /*are_actions_deltas=*/false);
  for (const Watched& one : watched_) {
    const auto unknown = std::ranges::find(one.runs, Role::Action, &RoleRun::role);
    if (unknown == one.runs.end()) continue;
    const StepRange whole = {0, episode.length};
    if (moving_steps(episode, /*are_actions_deltas=*/true).value_or(whole) == steps.value_or(whole)) break;
    throw unexplained_action(one.feature, *unknown, "--trim-idle");
  }
  return steps;
}

std::optional<StepRange> MotionDetector::moving_steps(const Episode& episode, bool are_actions_deltas) const {
  std::vector<std::vector<Track>> features;
  double widest = 0;
  for (const Watched& one : watched_) {
    const std::vector<double> values = numbers_as_doubles(episode.columns[one.position].values);
    std::vector<Track>& tracks = features.emplace_back();
    for (const RoleRun& run : one.runs) {
      const bool is_change =
          run.role == Role::Delta || run.role == Role::Velocity || (run.role == Role::Action && are_actions_deltas);
      add_tracks(values, episode.length, run, is_change, tracks);
    }
    for (Track& track : tracks) track.is_noisy = track.is_change && !one.is_action;
    widest = std::max(widest, widest_range(tracks));
  }

  int64_t first = episode.length;
  int64_t last = -1;
  for (const std::vector<Track>& tracks : features) {
    // A part that is not used at all, such as a parked base, has nothing but its jitter to be measured by.
    if (std::ranges::all_of(tracks, &Track::is_jitter) && widest_range(tracks) < tolerance_ * widest) continue;
    const double medians[] = {median_range(tracks, false), median_range(tracks, true)};
    for (const Track& track : tracks) {
      const double shared = tolerance_ * std::max(track.range, medians[track.is_change ? 1 : 0]);
      double margin = track.is_jitter ? shared : tolerance_ * track.range;
      const double widest_margin = track.is_noisy ? kMostNoise * shared : std::min(kMostNoise * margin, shared);
      margin = std::clamp(kNoisePeak * track.roughness, margin, widest_margin);
      // A change at one step shows in the state at the next.
      if (const auto step = first_moved(track, track.values, margin))
        first = std::min(first, *step - (track.is_change ? 0 : 1));
      const std::vector<double> backwards(track.values.rbegin(), track.values.rend());
      if (const auto step = first_moved(track, backwards, margin)) last = std::max(last, episode.length - *step);
    }
  }
  last = std::min(last, episode.length - 1);
  if (first > last) return std::nullopt;
  return StepRange{first, last - first + 1};
}

}  // namespace robospool
