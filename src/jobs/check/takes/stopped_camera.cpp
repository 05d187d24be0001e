// A live camera that sees nothing move looks frozen once a codec has removed its noise. Three things tell the two
// apart: the key frames of one picture have one size, a frozen picture decodes to the same pixels again and again, and
// it ends with a leap to where the scene has got to.

#include "jobs/check/takes/stopped_camera.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "jobs/check/takes/pace.h"

namespace robospool::takes {
namespace {

constexpr int64_t kFramesToStop = 8;
constexpr double kFrozenSeconds = 0.5;
constexpr double kBlankSeconds = 1;
/// The range of a blank picture's levels: for a while, which a plain table top may also fill, and for a whole episode.
constexpr int kBlankContrast = 10;
constexpr int kAlwaysBlankContrast = 24;
/// With this many key frames in a stretch, their sizes decide.
constexpr int64_t kKeysToCompare = 5;

/// The runs of steps that are all held. With `back` 1, each starts a step earlier, at the picture that is held.
template <typename Predicate>
std::vector<Stretch> runs_of(int64_t length, int64_t back, const Predicate& is_held) {
  std::vector<Stretch> runs;
  for (int64_t step = back; step < length; ++step) {
    if (!is_held(step)) continue;
    if (runs.empty() || runs.back().end != step) runs.push_back({step - back, step});
    ++runs.back().end;
  }
  return runs;
}

std::vector<int64_t> keys_in(const Footage& footage, Stretch stretch) {
  std::vector<int64_t> keys;
  for (int64_t step = stretch.first; step < stretch.end; ++step) {
    if (footage.is_key(step)) keys.push_back(step);
  }
  return keys;
}

Stretch longest_blank(const Footage& footage, const DatasetInfo& info) {
  const std::vector<Footage::Picture>& pictures = footage.pictures;
  const int64_t length = std::ssize(pictures);
  Stretch longest;
  for (const bool is_whole : {false, true}) {
    const int most = !footage.has_levels ? 0 : is_whole ? kAlwaysBlankContrast : kBlankContrast;
    const int64_t shortest = is_whole ? length : whole_steps(kBlankSeconds, info, kFramesToStop);
    for (const Stretch run : runs_of(length, 0, [&](int64_t step) { return pictures[step].contrast <= most; })) {
      // A colour that keeps changing is a signal of some kind.
      std::vector<double> shifts;
      for (int64_t step = run.first + 1; step < run.end; ++step)
        shifts.push_back(std::abs(pictures[step].change.shift));
      const bool is_steady = median_of(shifts) <= (footage.has_levels ? 0.5 : 0);
      if (is_steady && run.size() >= std::max(shortest, longest.size())) longest = run;
    }
  }
  return longest;
}

/// Rate control varies a few of the sizes, and those of a live picture are now and then equal by chance.
std::vector<Stretch> runs_of_equal_keys(const Footage& footage) {
  constexpr int64_t kLongestGap = 4;
  const std::vector<Footage::Packet>& packets = footage.packets;
  const std::vector<int64_t> keys = keys_in(footage, {0, std::ssize(packets)});
  const auto repeats = [&](int64_t k) {
    // H.264 numbers its key frames alternately, which may cost every other one a byte.
    const auto is_equal = [&](int64_t back) {
      return k >= back && packets[keys[k]].size == packets[keys[k - back]].size;
    };
    if (!is_equal(1) && !is_equal(2)) return false;
    const int64_t small = std::max<int64_t>(footage.empty_packet, packets[keys[k]].size / 20);
    const auto between = std::span(packets).subspan(keys[k - 1] + 1, keys[k] - keys[k - 1] - 1);
    return std::ranges::all_of(between, [&](const Footage::Packet& packet) { return packet.size <= small; });
  };
  std::vector<Stretch> runs;
  int64_t first = 0, last = 0, equal = 0;
  for (int64_t k = 1; k <= std::ssize(keys); ++k) {
    const bool is_end = k == std::ssize(keys);
    if (!is_end && !repeats(k)) continue;
    if (is_end || equal == 0 || k - last > kLongestGap ||
        std::abs(packets[keys[k]].size - packets[keys[last]].size) > 1) {
      if (equal >= kKeysToCompare - 1 && 5 * equal >= 3 * (last - first)) {
        runs.push_back({keys[first], last + 1 < std::ssize(keys) ? keys[last + 1] : std::ssize(packets)});
      }
      first = k - 1;
      equal = 0;
    }
    last = k;
    ++equal;
  }
  return runs;
}

/// For video with few key frames.
std::vector<Stretch> runs_of_empty_packets(const Footage& footage) {
  const std::vector<Footage::Packet>& packets = footage.packets;
  const int64_t length = std::ssize(packets);
  const auto is_empty = [&](int64_t step) {
    return packets[step].is_key || packets[step].size <= footage.empty_packet;
  };
  const std::vector<int64_t> keys = keys_in(footage, {0, length});
  int64_t full = 0, largest = 0;
  for (int64_t step = 0; step < length; ++step) {
    full += !is_empty(step);
    largest = std::max<int64_t>(largest, packets[step].size);
  }
  if (std::ssize(keys) < kKeysToCompare && full <= (length - std::ssize(keys)) / 10) {
    // The first key frame may carry headers, and rate control takes a moment to settle.
    std::vector<double> later;
    for (size_t k = (keys.size() + 1) / 2; k < keys.size(); ++k) later.push_back(packets[keys[k]].size);
    if (range_of(later) <= mean_of(later) / 200) return {{0, length}};
  }
  std::vector<Stretch> runs = runs_of(length, 1, is_empty);
  std::erase_if(runs, [&](Stretch run) {
    if (run.end == length || 4 * std::ssize(keys_in(footage, run)) > run.size()) return true;
    int64_t next = 0;
    for (int64_t step = run.end + 1; step < std::min(length, run.end + 9); ++step) {
      if (!packets[step].is_key) next = std::max<int64_t>(next, packets[step].size);
    }
    return packets[run.end].size < std::max(2 * next, largest / 4);
  });
  return runs;
}

bool ends_with_a_leap(const Footage& footage, Stretch run) {
  constexpr int kLeapLevels = 24;
  const int64_t length = std::ssize(footage.pictures);
  if (run.end + 1 >= length || footage.pictures[run.end].change.most < kLeapLevels) return false;
  const Change& leap = footage.pictures[run.end].change;
  double next = 0;
  for (int64_t step = run.end + 1; step < std::min(length, run.end + 5); ++step) {
    next = std::max(next, footage.pictures[step].change.mean);
  }
  return (leap.mean > 2 * next || leap.mean > kLeapLevels) && std::abs(leap.shift) < 0.7 * leap.mean;
}

std::vector<Stretch> runs_of_one_picture(const Footage& footage) {
  const auto is_quiet = [&](int64_t step) {
    const Change& change = footage.pictures[step].change;
    if (!footage.has_levels) return change.most == 0;
    // A key frame codes the picture anew.
    return footage.is_key(step) ? change.most <= 32 && change.mean <= 4 : change.most <= 3;
  };
  const int64_t length = std::ssize(footage.pictures);
  std::vector<Stretch> runs = runs_of(length, 1, is_quiet);
  std::erase_if(runs, [&](Stretch run) {
    int64_t same = 0;
    for (int64_t step = run.first + 1; step < run.end; ++step) same += footage.pictures[step].change.most == 0;
    return 10 * same < (ends_with_a_leap(footage, run) ? 2 : 8) * (run.size() - 1);
  });
  // Slow motion before or after a freeze is quiet too, and may outweigh it.
  const auto is_same = [&](int64_t step) { return footage.pictures[step].change.most == 0; };
  for (const Stretch run : runs_of(length, 1, is_same)) runs.push_back(run);
  return runs;
}

}  // namespace

std::optional<Stoppage> stoppage_in(const Footage& footage, const Motion& motion, Series pace,
                                    const DatasetInfo& info) {
  const int64_t length = std::max(std::ssize(footage.packets), std::ssize(footage.pictures));
  const auto when = [&](Stretch run) {
    return run.size() == length ? std::string("throughout")
                                : fmt::format("from step {} to {} of {}", run.first, run.end - 1, format_count(length));
  };
  if (const Stretch blank = longest_blank(footage, info); blank.size() > 0) {
    return Stoppage{blank, fmt::format("it shows one flat colour, or nearly so, {}", when(blank))};
  }

  std::vector<Stretch> runs = runs_of_equal_keys(footage);
  for (const Stretch run : footage.pictures.empty() ? runs_of_empty_packets(footage) : runs_of_one_picture(footage)) {
    runs.push_back(run);
  }
  const double usual_pace = mean_of(pace);
  Stretch longest;
  for (const Stretch run : runs) {
    const int64_t shortest = run.size() == length ? kFramesToStop : whole_steps(kFrozenSeconds, info, kFramesToStop);
    if (run.size() < std::max(shortest, longest.size()) || !motion.moves(run)) continue;
    if (pace.empty() || mean_of(pace.subspan(run.first, run.size() - 1)) >= 0.25 * usual_pace) longest = run;
  }
  if (longest.size() == 0) return std::nullopt;
  return Stoppage{longest,
                  fmt::format("{} one picture {}, while the robot moves",
                              footage.pictures.empty() ? "its packets are those of" : "it shows", when(longest))};
}

}  // namespace robospool::takes
