#include "jobs/check/takes/camera_lag.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "jobs/check/takes/pace.h"

namespace robospool::takes {
namespace {

constexpr double kTimingSeconds = 2.5;
constexpr double kLongestCameraLagSeconds = 1.2;
/// Sound cameras have a latency too.
constexpr double kCameraLagSeconds = 0.2;
constexpr double kTimingFit = 0.5;
constexpr double kBetterFit = 0.25;

/// From each step to the next. A key frame says nothing of that, unless all are key frames and were decoded.
std::vector<double> activity_in(const Footage& footage) {
  const bool is_decoded = !footage.pictures.empty();
  const int64_t length = std::max(std::ssize(footage.pictures), std::ssize(footage.packets));
  const bool skips_keys = 4 * std::ranges::count_if(footage.packets, &Footage::Packet::is_key) < length;
  if (!is_decoded && std::ranges::all_of(footage.packets, &Footage::Packet::is_key)) return {};
  std::vector<double> activity(length - 1);
  for (int64_t step = 1; step < length; ++step) {
    activity[step - 1] = is_decoded ? footage.pictures[step].change.mean : footage.packets[step].size;
  }
  for (int64_t i = 0; i + 1 < length && (skips_keys || !is_decoded); ++i) {
    if (!footage.is_key(i + 1)) continue;
    const bool has_next = i + 2 < length && !footage.is_key(i + 2);
    const double after = has_next ? activity[i + 1] : i > 0 ? activity[i - 1] : 0;
    activity[i] = i > 0 ? (activity[i - 1] + after) / 2 : after;
  }
  return activity;
}

std::vector<double> running_mean(Series values, int64_t reach) {
  std::vector<double> sums(values.size() + 1), means(values.size());
  std::partial_sum(values.begin(), values.end(), sums.begin() + 1);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t first = std::max<int64_t>(0, i - reach);
    const int64_t end = std::min<int64_t>(std::ssize(values), i + reach + 1);
    means[i] = (sums[end] - sums[first]) / static_cast<double>(end - first);
  }
  return means;
}

/// The starts and stops, without the pattern of a codec's frames or the slow swell of what is in view.
std::vector<double> beat_of(Series values, const DatasetInfo& info) {
  std::vector<double> beat(values.size());
  std::ranges::transform(values, beat.begin(), [](double value) { return std::sqrt(value); });
  beat = running_mean(beat, whole_steps(0.07, info, 1));
  if (steps_in(1, info) >= 15) beat = running_mean(beat, 1);
  const std::vector<double> swell = running_mean(beat, whole_steps(0.5, info, 10));
  for (size_t i = 0; i < beat.size(); ++i) beat[i] -= swell[i];
  return beat;
}

}  // namespace

std::optional<CameraTiming> timing_of(int64_t episode, const Footage& footage, Series pace, const DatasetInfo& info) {
  const int64_t shortest = whole_steps(kTimingSeconds, info, 40);
  if (std::ssize(pace) + 1 < shortest) return std::nullopt;
  const std::vector<double> activity = activity_in(footage);
  if (activity.size() != pace.size()) return std::nullopt;
  const std::vector<double> robot = beat_of(pace, info);
  const std::vector<double> camera = beat_of(activity, info);
  const double stored_fit = correlation_at(robot, camera, 0);
  CameraTiming timing{episode, 0, stored_fit, stored_fit, std::ssize(pace) >= 2 * shortest};
  const auto attempt = [&](int64_t lag) {
    const double fit = correlation_at(robot, camera, lag);
    if (fit <= timing.fit) return;
    timing.lag = lag;
    timing.fit = fit;
  };
  const int64_t longest = std::min<int64_t>(std::ssize(pace) / 4, whole_steps(kLongestCameraLagSeconds, info, 5));
  const int64_t stride = whole_steps(0.1, info, 1);
  for (int64_t lag = stride; lag <= longest; lag += stride) {
    attempt(lag);
    attempt(-lag);
  }
  for (int64_t step = stride / 2; step > 0; step /= 2) {
    const int64_t centre = timing.lag;
    attempt(centre + step);
    attempt(centre - step);
  }
  // A fit that still rises where the search ends is no peak.
  if (std::abs(timing.lag) >= longest) return CameraTiming{episode, 0, stored_fit, stored_fit, timing.is_long};
  return timing;
}

void report_camera_lags(const DatasetInfo& info, const Feature& camera, std::span<const CameraTiming> timings,
                        Findings& findings) {
  const int64_t least = whole_steps(kCameraLagSeconds, info, 2);
  std::vector<double> lags, fits;
  for (const CameraTiming& timing : timings) {
    if (timing.fit < kTimingFit) continue;
    lags.push_back(static_cast<double>(timing.lag));
    fits.push_back(timing.fit);
  }
  // Where the camera shows other things than the robot, each episode fits by chance, at a lag of its own.
  const double usual = median_of(lags);
  const auto agreeing = std::ranges::count_if(lags, [&](double lag) {
    return std::min(std::abs(lag), std::abs(lag - usual)) < 0.75 * static_cast<double>(least);
  });
  if (2 * agreeing < std::ssize(timings)) return;
  const auto in_step = std::ranges::count_if(lags, [&](double lag) { return 2 * std::abs(lag) <= least; });
  const bool has_witnesses = agreeing >= 3 || in_step >= 2;
  const double least_fit = has_witnesses ? std::max(kTimingFit, 0.75 * median_of(fits)) : 0.75;
  for (const CameraTiming& timing : timings) {
    if (std::abs(timing.lag) < least || timing.fit < std::max(least_fit, timing.stored_fit + kBetterFit)) continue;
    if (!has_witnesses && !timing.is_long) continue;
    findings.warn("camera-lag", {.episode = timing.episode, .feature = camera.name},
                  "its pictures show the robot's motion {} {} the state does",
                  steps_as_text(std::abs(timing.lag), info), timing.lag > 0 ? "after" : "before");
  }
}

}  // namespace robospool::takes
