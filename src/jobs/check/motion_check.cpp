#include "jobs/check/motion_check.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/text.h"
#include "model/columns.h"

namespace robospool {
namespace {

// Shares of a dimension's range.
constexpr double kRestTolerance = 0.01;
constexpr double kPlainMovement = 0.1;
constexpr double kNoiseStep = 0.1;
constexpr double kJumpSize = 0.3;

constexpr double kIdleSeconds = 3;
constexpr double kIdleShare = 0.25;
constexpr double kJumpOverUsual = 10;
constexpr int64_t kStepsToJudgeMotion = 20;
constexpr double kUsualFps = 10;

std::vector<double> step_sizes(const std::vector<double>& values) {
  std::vector<double> sizes;
  sizes.reserve(values.size());
  for (size_t i = 1; i < values.size(); ++i) sizes.push_back(std::abs(values[i] - values[i - 1]));
  return sizes;
}

/// The step at which a smooth track moves far more than it ever otherwise does.
std::optional<int64_t> jump_in(const Motion::Track& track) {
  if (std::ssize(track.values) < kStepsToJudgeMotion) return std::nullopt;
  std::vector<double> sizes = step_sizes(track.values);
  const auto largest = std::ranges::max_element(sizes);
  const int64_t step = largest - sizes.begin() + 1;
  const double size = *largest;
  if (size < kJumpSize * (track.max - track.min)) return std::nullopt;
  // What mostly stands still and then changes at once is a switch.
  if (std::ranges::count(sizes, 0.0) > std::ssize(sizes) / 2) return std::nullopt;
  const auto usual = sizes.end() - 3 - std::ssize(sizes) / 20;
  std::ranges::nth_element(sizes, usual);
  const bool is_jump = size > kJumpOverUsual * *usual;
  return is_jump && !is_wraparound(track.values[step - 1], track.values[step]) ? std::optional(step) : std::nullopt;
}

}  // namespace

bool is_wraparound(double from, double to) {
  const auto is_near = [](double value, double target) { return std::abs(value - target) < 0.05 * target; };
  const double size = std::abs(to - from);
  const bool flips = std::abs(from) <= 1 && is_near(std::abs(from), std::abs(to)) && from * to < 0;
  return flips || is_near(size, 2 * std::numbers::pi) || is_near(size, std::numbers::pi) || is_near(size, 360);
}

double steps_in(double seconds, const DatasetInfo& info) { return seconds * info.fps.value_or(kUsualFps); }

Motion::Motion(const Schema& schema, const std::vector<SignalTraits>& signals, const Episode& episode)
    : length_(episode.length) {
  for (size_t i = 0; i < schema.features.size() && length_ > 1; ++i) {
    const Feature& feature = schema.features[i];
    if (!signals[i].is_small || !is_float(feature.dtype) || !episode.columns[i].values) continue;
    const std::vector<double> values = numbers_as_doubles(episode.columns[i].values);
    const size_t dimensions = values.size() / length_;
    const std::vector<RoleRun>& runs = signals[i].runs;
    for (size_t dimension = 0; dimension < dimensions; ++dimension) {
      std::vector<double> own(length_);
      for (int64_t step = 0; step < length_; ++step) own[step] = values[step * dimensions + dimension];
      const std::vector<double> sizes = step_sizes(own);
      const double mean_step = std::reduce(sizes.begin(), sizes.end()) / std::ssize(sizes);
      if (!std::isfinite(mean_step)) continue;
      const auto [min, max] = std::ranges::minmax(own);
      const bool is_noise = length_ >= kStepsToJudgeMotion && mean_step > kNoiseStep * (max - min);
      const RoleRun& run = *std::ranges::upper_bound(runs, static_cast<int64_t>(dimension), {}, &RoleRun::end);
      const bool is_change = (run.role == Role::Delta || run.role == Role::Velocity) && width_of(run.rotation) <= 3;
      tracks_.push_back({i, dimension, std::move(own), min, max, is_noise, is_change, run.role});
    }
  }
}

bool Motion::moves(Stretch stretch) const {
  return stretch.size() > 0 && std::ranges::any_of(tracks_, [&](const Track& track) {
           const auto [min, max] = std::ranges::minmax(std::span(track.values).subspan(stretch.first, stretch.size()));
           return !track.is_noise && max - min > kPlainMovement * (track.max - track.min);
         });
}

Stretch Motion::longest_rest() const {
  const auto tells = [](const Track& track) { return !track.is_noise && track.max > track.min; };
  const bool has_noise = std::ranges::any_of(tracks_, &Track::is_noise);
  if (tracks_.empty() || (has_noise && std::ranges::none_of(tracks_, tells))) return {};
  Stretch longest;
  for (int64_t first = 0, step = 1; step <= length_; ++step) {
    const auto has_left = [&](const Track& track) {
      const double size = std::max(-track.min, track.max);
      const bool is_driven = track.is_change && !track.is_noise && size > 0;
      if (is_driven && std::abs(track.values[step]) > kPlainMovement * size) return true;
      return tells(track) &&
             std::abs(track.values[step] - track.values[first]) > kRestTolerance * (track.max - track.min);
    };
    if (step < length_ && std::ranges::none_of(tracks_, has_left)) continue;
    if (step - first > longest.size()) longest = {first, step};
    first = step;
  }
  return longest;
}

void MotionCheck::add(int64_t number, const Motion& motion) {
  const Stretch rest = motion.longest_rest();
  if (rest.size() >= std::max(steps_in(kIdleSeconds, info_), kIdleShare * motion.length())) {
    findings_.warn("episode-idle", {.episode = number, .step = rest.first}, "the robot rests for {} of its {}",
                   format_count(rest.size()), counted(motion.length(), "step"));
  }
  for (const Motion::Track& track : motion.tracks()) {
    if (!signals_[track.feature].is_smooth) continue;
    const std::optional<int64_t> step = jump_in(track);
    const std::lock_guard lock(mutex_);
    History& history =
        histories_.try_emplace({track.feature, track.dimension}, History{track.min, track.max}).first->second;
    history.min = std::min(history.min, track.min);
    history.max = std::max(history.max, track.max);
    ++history.episodes;
    if (step) history.jumps.push_back({number, *step, track.values[*step - 1], track.values[*step]});
  }
}

void MotionCheck::conclude(const std::map<int64_t, std::vector<int64_t>>& cut) {
  for (const auto& [key, history] : histories_) {
    // What happens in many episodes is how that dimension behaves, as with a gripper or a force.
    if (std::ssize(history.jumps) > std::max<int64_t>(1, history.episodes / 10) || history.episodes < 3) continue;
    for (const Jump& jump : history.jumps) {
      if (cut.contains(jump.episode) || std::abs(jump.to - jump.from) < kJumpSize * (history.max - history.min))
        continue;
      findings_.warn("value-jump",
                     {.episode = jump.episode, .step = jump.step, .feature = info_.schema.features[key.first].name},
                     "{} goes from {:.4g} to {:.4g} in one step",
                     dimension_in_words(info_.schema.features[key.first], key.second), jump.from, jump.to);
    }
  }
}

}  // namespace robospool
