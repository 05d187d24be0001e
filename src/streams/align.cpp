#include "streams/align.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "base/limits.h"
#include "base/text.h"
#include "statistics/quantile.h"

namespace robospool::streams {
namespace {

/// A value is stale once it is older than so many of its stream's periods.
constexpr double kStalePeriods = 3;
/// Streams never start and end together. Up to this much is cut without a word.
constexpr double kQuietTrimSeconds = 1;
constexpr size_t kFewestStreamed = 20;
/// An episode of more steps than the first must not have the second for each sample of its fastest stream.
constexpr double kManySteps = 1e4;
constexpr double kMostStepsPerSample = 100;
/// Nanoseconds. Samples closer than the first have waited in a queue, which may hold them for up to the second.
constexpr double kGapInBurst = 2e5;
constexpr double kGapBetweenBursts = 1e8;

bool is_periodic(const Stream& stream) { return stream.kind == Kind::Camera || stream.kind == Kind::Sensor; }
double seconds_of(double nanoseconds) { return nanoseconds / kNanosecondsPerSecond; }

/// In nanoseconds, or 0 if the stream has no rate.
double period_of(Times times) {
  const auto rate = rate_of(times);
  return rate ? kNanosecondsPerSecond / *rate : 0;
}

int64_t count_until(Times times, int64_t time) { return std::ranges::upper_bound(times, time) - times.begin(); }

/// The samples that lie in the interval.
Times part_of(Times times, const Interval& within) {
  return {std::ranges::lower_bound(times, within.start), std::ranges::lower_bound(times, within.end)};
}

/// The stream that sets the rate and the phase, or null.
const Stream* leading_stream(std::span<const Stream> streams) {
  for (const Kind kind : {Kind::Camera, Kind::Sensor, Kind::Command}) {
    const Stream* slowest = nullptr;
    double longest = 0;
    for (const Stream& stream : streams) {
      const double period = stream.kind == kind ? period_of(stream.times) : 0;
      // Of streams at about one rate, the first leads.
      if (period <= longest * 1.02) continue;
      slowest = &stream;
      longest = period;
    }
    if (slowest != nullptr) return slowest;
  }
  return nullptr;
}

/// The first time from `start` on that lies midway between the samples, which come about every `period`.
int64_t midway_from(int64_t start, Times times, double period) {
  std::complex<double> sum;
  for (const int64_t time : times) {
    sum += std::polar(1.0, 2 * std::numbers::pi * std::fmod(static_cast<double>(time - start), period) / period);
  }
  return start + std::llround(std::fmod(std::arg(sum) / (2 * std::numbers::pi) + 1.5, 1) * period);
}

void report_stale(const Stream& stream, const Grid& grid, Place place, Findings& findings) {
  const double limit = std::max(kStalePeriods * period_of(stream.times), kNanosecondsPerSecond / grid.fps);
  const std::vector<int64_t> held = pick(stream.times, grid);
  int64_t stale = 0;
  int64_t oldest = 0;
  for (int64_t step = 0; step < grid.steps; ++step) {
    const int64_t age = grid.time_of(step) - stream.times[held[step]];
    if (static_cast<double>(age) <= limit) continue;
    if (stale++ == 0) place.step = step;
    oldest = std::max(oldest, age);
  }
  if (stale == 0) return;
  findings.warn("stream-stale", place, "it falls silent, so {} of {} steps hold an old value, by up to {:.3g} s", stale,
                grid.steps, seconds_of(static_cast<double>(oldest)));
}

}  // namespace

Policy parse_policy(std::string_view name) {
  if (name == "hold") return Policy::Hold;
  if (name == "nearest") return Policy::Nearest;
  if (name == "linear") return Policy::Linear;
  if (name == "all") return Policy::All;
  throw Error(ErrorKind::Usage, "'{}' is no way to align a stream", name).advise("Say hold, nearest, linear or all.");
}

int64_t Grid::time_of(int64_t step) const {
  return start + std::llround(static_cast<double>(step) * kNanosecondsPerSecond / fps);
}

std::optional<double> rate_of(Times times) {
  if (times.size() < 2 || times.front() == times.back()) return std::nullopt;
  std::vector<double> gaps(times.size() - 1);
  for (size_t i = 0; i < gaps.size(); ++i) gaps[i] = static_cast<double>(times[i + 1] - times[i]);
  std::ranges::sort(gaps);
  // Samples may arrive in bursts, so a pause is judged against a long gap rather than the median.
  const double usual = std::max(gaps[(gaps.size() - 1) * 9 / 10], *std::ranges::upper_bound(gaps, 0.0));
  // Where the gaps are regular, a lost sample shows as a pause too.
  const double median = gaps[gaps.size() / 2];
  const bool is_regular = median > kGapInBurst && gaps[(gaps.size() - 1) / 10] > median * 0.75;
  const double longest = is_regular ? median * 1.75 : std::max(usual * kStalePeriods, kGapBetweenBursts);
  double total = 0;
  double count = 0;
  for (const double gap : gaps) {
    if (gap > longest) break;
    total += gap;
    ++count;
  }
  return count / seconds_of(total);
}

std::optional<double> default_rate(std::span<const Stream> streams) {
  const Stream* leader = leading_stream(streams);
  if (leader == nullptr) return std::nullopt;
  return std::clamp<double>(std::round(kNanosecondsPerSecond / period_of(leader->times)), 1, limits::kFps);
}

Grid lay_grid(std::span<const Stream> streams, double fps, const Interval& within) {
  const double step = kNanosecondsPerSecond / fps;
  Grid grid{within.start, fps, 0};
  if (streams.empty()) return grid;
  const Stream* leader = leading_stream(streams);
  // A step, or the share of one in which the leader speaks once.
  const double beat = leader != nullptr ? step / std::max(1.0, std::round(step / period_of(leader->times))) : step;
  std::optional<int64_t> first_end;
  int64_t last_end = std::numeric_limits<int64_t>::min();
  for (const Stream& stream : streams) {
    const Times own = is_periodic(stream) ? part_of(stream.times, within) : stream.times;
    if (own.empty()) return grid;
    grid.start = std::max(grid.start, own.front());
    // The last sample still serves the step that follows it, and that of a slow sensor lasts for its period.
    const double period = is_periodic(stream) ? period_of(stream.times) : 0;
    const int64_t end = own.back() + std::llround(period > 1.5 * step ? std::min(period, 1e12) : 0.75 * beat);
    if (is_periodic(stream)) first_end = std::min(first_end.value_or(end), end);
    last_end = std::max(last_end, end);
  }
  const int64_t end = std::min(first_end.value_or(last_end), within.end - 1);
  if (end < grid.start) return grid;
  if (leader != nullptr) grid.start = midway_from(grid.start, part_of(leader->times, {grid.start, end}), beat);
  if (end < grid.start) return grid;
  const double steps = std::floor(static_cast<double>(end - grid.start) / step) + 1;
  const auto samples =
      std::ssize(std::ranges::max(streams, {}, [](const Stream& one) { return one.times.size(); }).times);
  if (steps > std::max(kManySteps, kMostStepsPerSample * static_cast<double>(samples))) {
    throw Error(ErrorKind::Corrupt, "its times span {}, but no stream has more than {} for those {:.0f} steps",
                format_duration(seconds_of(static_cast<double>(end - grid.start))), counted(samples, "sample"), steps)
        .classify("clock-irregular")
        .advise("Correct the stray time, or make separate episodes of what lies on either side of the pause.");
  }
  grid.steps = limits::check(static_cast<int64_t>(std::min(steps, 1e18)), limits::kEpisodeSteps, "the number of steps");
  return grid;
}

std::vector<int64_t> pick(Times times, const Grid& grid, Policy policy) {
  std::vector<int64_t> positions(grid.steps);
  for (int64_t step = 0; step < grid.steps; ++step) {
    const int64_t time = grid.time_of(step);
    const int64_t held = std::max<int64_t>(count_until(times, time) - 1, 0);
    const bool next_is_nearer = held + 1 < std::ssize(times) && times[held + 1] - time < time - times[held];
    positions[step] = policy == Policy::Nearest && next_is_nearer ? held + 1 : held;
  }
  return positions;
}

std::vector<double> interpolate(Times times, std::vector<double> values, int64_t width, const Grid& grid,
                                std::span<const int64_t> quaternions) {
  for (const int64_t first : quaternions) {
    for (int64_t at = first + width; at < std::ssize(values); at += width) {
      double* q = &values[at];
      if (std::inner_product(q, q + 4, q - width, 0.0) < 0) std::transform(q, q + 4, q, std::negate());
    }
  }
  const double longest = kStalePeriods * period_of(times);
  const std::vector<int64_t> held = pick(times, grid);
  std::vector<double> rows(grid.steps * width);
  for (int64_t step = 0; step < grid.steps; ++step) {
    const int64_t at = held[step];
    const auto gap = static_cast<double>(at + 1 < std::ssize(times) ? times[at + 1] - times[at] : 0);
    const double share = gap > 0 && gap <= longest ? static_cast<double>(grid.time_of(step) - times[at]) / gap : 0;
    for (int64_t i = 0; i < width; ++i) {
      const double before = values[at * width + i];
      rows[step * width + i] = share > 0 ? std::lerp(before, values[(at + 1) * width + i], share) : before;
    }
  }
  for (const int64_t first : quaternions) {
    for (int64_t at = first; at < std::ssize(rows); at += width) {
      double* q = &rows[at];
      const double length = std::sqrt(std::inner_product(q, q + 4, q, 0.0));
      if (length > 0) std::transform(q, q + 4, q, [&](double part) { return part / length; });
    }
  }
  return rows;
}

std::vector<int64_t> quaternions_among(std::span<const std::string> names) {
  std::vector<int64_t> places;
  for (int64_t i = 0; i + 3 < std::ssize(names); ++i) {
    const std::string path = names[i].substr(0, names[i].size() - 1);
    const auto are = [&](std::string_view parts) {
      return std::ranges::equal(names.subspan(i, 4), parts,
                                [&](const auto& name, char part) { return name == path + part; });
    };
    if (are("xyzw") || are("wxyz")) places.push_back(std::exchange(i, i + 3));
  }
  return places;
}

std::vector<int64_t> sample_bounds(Times times, const Grid& grid) {
  std::vector<int64_t> bounds(grid.steps + 1);
  for (int64_t step = -1; step < grid.steps; ++step) bounds[step + 1] = count_until(times, grid.time_of(step));
  return bounds;
}

std::vector<double> sample_offsets(Times times, const Grid& grid) {
  const std::vector<int64_t> bounds = sample_bounds(times, grid);
  std::vector<double> seconds;
  for (int64_t step = 0; step < grid.steps; ++step) {
    for (int64_t i = bounds[step]; i < bounds[step + 1]; ++i) {
      seconds.push_back(seconds_of(static_cast<double>(times[i] - grid.time_of(step))));
    }
  }
  return seconds;
}

void report_alignment(std::span<const Stream> streams, const Grid& grid, const Interval& within, const Place& place,
                      Findings& findings) {
  if (grid.steps == 0) return;
  const auto place_of = [&](const Stream& stream) {
    Place own = place;
    own.feature = stream.name;
    return own;
  };
  const Stream* last_to_start = &streams.front();
  const Stream* first_to_end = nullptr;
  int64_t earliest_end = 0;
  Interval recorded{grid.start, grid.time_of(grid.steps - 1)};
  int64_t latest_start = std::numeric_limits<int64_t>::min();
  for (const Stream& stream : streams) {
    const Times own = is_periodic(stream) ? part_of(stream.times, within) : stream.times;
    if (own.front() > latest_start) {
      latest_start = own.front();
      last_to_start = &stream;
    }
    // A command that is streamed may have paused, but its sender may as well have died.
    if (is_periodic(stream) || (stream.kind == Kind::Command && stream.times.size() >= kFewestStreamed)) {
      report_stale(stream, grid, place_of(stream), findings);
    }
    if (!is_periodic(stream)) continue;
    recorded = {std::min(recorded.start, own.front()), std::max(recorded.end, own.back())};
    if (first_to_end == nullptr || own.back() < earliest_end) {
      earliest_end = own.back();
      first_to_end = &stream;
    }
  }
  const double quiet = std::max(kQuietTrimSeconds, 2 / grid.fps);
  if (const double cut = seconds_of(static_cast<double>(grid.start - recorded.start)); cut > quiet) {
    findings.warn("stream-trimmed", place_of(*last_to_start),
                  "it starts late, so the first {:.3g} s of the other streams are left out", cut);
  }
  const double cut = seconds_of(static_cast<double>(recorded.end - grid.time_of(grid.steps - 1)));
  if (cut > quiet && first_to_end != nullptr) {
    findings.warn("stream-trimmed", place_of(*first_to_end),
                  "it ends early, so the last {:.3g} s of the other streams are left out", cut);
  }
}

double clock_skew(std::span<const int64_t> stamps, std::span<const int64_t> arrivals) {
  std::vector<double> differences(stamps.size());
  for (size_t i = 0; i < stamps.size(); ++i) differences[i] = static_cast<double>(stamps[i] - arrivals[i]);
  return seconds_of(median_of(std::move(differences)));
}

std::vector<Interval> split_at_gaps(Times times, double seconds) {
  std::vector<Interval> stretches(1);
  for (size_t i = 1; i < times.size(); ++i) {
    if (seconds_of(static_cast<double>(times[i] - times[i - 1])) <= seconds) continue;
    const int64_t middle = times[i - 1] + (times[i] - times[i - 1]) / 2;
    stretches.back().end = middle;
    stretches.push_back({.start = middle});
  }
  return stretches;
}

}  // namespace robospool::streams
