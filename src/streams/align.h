#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/finding.h"

/// Aligns streams of timestamped samples, each at its own rate, to the even steps of an episode. It works on times
/// alone and answers with positions, so it serves numbers and pictures alike. No value is ever made up: an episode
/// covers only the time in which every stream has one.
namespace robospool::streams {

/// Nanoseconds on one clock, in ascending order. Each lies within 2^62 of zero.
using Times = std::span<const int64_t>;

inline constexpr double kNanosecondsPerSecond = 1e9;

enum class Policy {
  Hold,     // The last sample at or before the step, as a running policy would have it.
  Nearest,  // It may lie after the step.
  Linear,   // Between the samples on either side.
  All,      // Every sample since the step before.
};

/// "hold", "nearest", "linear" or "all". Throws Usage.
Policy parse_policy(std::string_view name);

enum class Kind {
  Camera,   // A Sensor that also sets the rate and the phase of the steps.
  Sensor,   // It speaks regularly. The episode ends when it does, and an old value is stale.
  Command,  // It may pause, and its last value stays in force.
  Latched,  // It speaks once, or on a change.
};

struct Stream {
  /// What findings call it.
  std::string name;
  /// Not empty.
  Times times;
  Kind kind = Kind::Sensor;
};

/// From `start` to before `end`.
struct Interval {
  int64_t start = std::numeric_limits<int64_t>::min();
  int64_t end = std::numeric_limits<int64_t>::max();
};

/// The times of an episode's steps.
struct Grid {
  int64_t start = 0;
  double fps = 1;
  int64_t steps = 0;

  int64_t time_of(int64_t step) const;
};

/// Samples per second, from the mean of the gaps that are no pauses. Empty without two different times.
std::optional<double> rate_of(Times times);

/// The slowest camera's rate, else the slowest sensor's, else the slowest command's, rounded and at least 1.
std::optional<double> default_rate(std::span<const Stream> streams);

/// Steps from when every stream has spoken until the first camera or sensor ends. They fall midway between the frames
/// of the slowest camera, so that jitter neither repeats nor skips one. There are none if the streams do not overlap.
/// Throws Corrupt if a stray time would stretch a few samples over a vast number of steps.
Grid lay_grid(std::span<const Stream> streams, double fps, const Interval& within = {});

/// For each step, the position of its sample under Hold or Nearest.
std::vector<int64_t> pick(Times times, const Grid& grid, Policy policy = Policy::Hold);

/// Linear: `width` numbers for each step, from as many for each sample. The last sample is held, and so is the one
/// before a gap of more than three periods, in which nothing is known of the motion. `quaternions` are the places in a
/// sample at which one starts. They go the short way round, and are normalised.
std::vector<double> interpolate(Times times, std::vector<double> values, int64_t width, const Grid& grid,
                                std::span<const int64_t> quaternions);

/// The places at which a quaternion's four names start, below any one path: x, y, z, w or w, x, y, z.
std::vector<int64_t> quaternions_among(std::span<const std::string> names);

/// All: step i has the samples from position [i] to before [i + 1]. The first step has those of the period before it.
std::vector<int64_t> sample_bounds(Times times, const Grid& grid);
/// For each of those samples, the seconds from its step, which are 0 or less.
std::vector<double> sample_offsets(Times times, const Grid& grid);

/// Warns of what a user would not expect of these steps: `stream-stale` where a camera, a sensor or a streamed command
/// falls silent inside them, and `stream-trimmed` where one stream starts late or ends early, at the others' cost.
void report_alignment(std::span<const Stream> streams, const Grid& grid, const Interval& within, const Place& place,
                      Findings& findings);

/// The median of `stamps` less `arrivals`, in seconds: how far a sensor's own clock is from the recorder's. They are
/// the times of the same samples, at least one, and need not be in order.
double clock_skew(std::span<const int64_t> stamps, std::span<const int64_t> arrivals);

/// The stretches between silences of more than `seconds`.
std::vector<Interval> split_at_gaps(Times times, double seconds);

}  // namespace robospool::streams
