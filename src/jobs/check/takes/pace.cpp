#include "jobs/check/takes/pace.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "jobs/check/takes/series.h"

namespace robospool::takes {

std::vector<std::vector<Position>> positions_of(const Motion& motion) {
  constexpr double kLeastScale = 0.25;
  const bool has_states = std::ranges::count(motion.tracks(), Role::State, &Motion::Track::role) > 0;
  std::vector<std::vector<Position>> features;
  for (const Motion::Track& track : motion.tracks()) {
    if (track.role != (has_states ? Role::State : Role::Target) || is_flat(track.values)) continue;
    if (features.empty() || features.back().front().track->feature != track.feature) features.emplace_back();
    features.back().push_back({&track, track.max - track.min});
  }
  // A base that is parked still drifts by micrometres.
  const auto widest_of = [](const std::vector<Position>& positions) {
    return std::ranges::max(positions, {}, &Position::scale).scale;
  };
  double widest = 0;
  for (const std::vector<Position>& positions : features) widest = std::max(widest, widest_of(positions));
  std::erase_if(features, [&](const std::vector<Position>& positions) { return widest_of(positions) < widest / 500; });
  for (std::vector<Position>& positions : features) {
    std::vector<double> ranges(positions.size());
    std::ranges::transform(positions, ranges.begin(), &Position::scale);
    const double least = kLeastScale * quantile_of(std::move(ranges), 0.7);
    for (Position& position : positions) position.scale = std::max(position.scale, least);
  }
  return features;
}

std::vector<double> pace_of(const Motion& motion) {
  std::vector<double> pace, sizes;
  for (const std::vector<Position>& positions : positions_of(motion)) {
    pace.resize(motion.length() - 1);
    sizes.resize(pace.size());
    for (const auto& [track, scale] : positions) {
      for (size_t t = 0; t < sizes.size(); ++t) sizes[t] = std::abs(track->values[t + 1] - track->values[t]) / scale;
      // A switch, or an angle that wraps, would drown the rest.
      const double most = quantile_of(sizes, 0.95);
      for (size_t t = 0; t < sizes.size(); ++t) pace[t] += std::min(sizes[t], most) * std::min(sizes[t], most);
    }
  }
  for (double& value : pace) value = std::sqrt(value);
  return pace;
}

std::string steps_as_text(int64_t steps, const DatasetInfo& info) {
  const std::string text = counted(steps, "step");
  return info.fps ? fmt::format("{} ({:.2f} s)", text, static_cast<double>(steps) / *info.fps) : text;
}

int64_t whole_steps(double seconds, const DatasetInfo& info, int64_t least) {
  constexpr double kMostSteps = 1e6;
  const double steps = steps_in(seconds, info);
  return steps > static_cast<double>(least) ? std::llround(std::min(steps, kMostSteps)) : least;
}

}  // namespace robospool::takes
