#include "formats/folders/steps.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "arrays/walk.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/folders/policies.h"
#include "media/video.h"
#include "model/columns.h"
#include "model/feature_roles.h"
#include "streams/align.h"

namespace robospool::folders {
namespace {

using ClockPtr = std::shared_ptr<const Clock>;
using Members = std::vector<Series*>;

/// How far a measured rate may lie from the whole number that it is taken for.
constexpr double kRateTolerance = 0.02;
/// In nanoseconds.
constexpr int64_t kLongestLead = 60'000'000'000;
/// Rows are said to pause when they are so many periods apart, and so many seconds.
constexpr double kPausePeriods = 5;
constexpr double kPauseSeconds = 0.5;

Members steps_in(Contents& contents) {
  Members members;
  for (Series& series : contents.series) {
    if (!series.is_field() && !series.fault) members.push_back(&series);
  }
  return members;
}

bool is_timed(const Series* series) { return series->clock && !series->clock->times.empty(); }

/// As lower-case words between slashes, so that "Wrist-Cam" is "wrist_cam".
std::string spelled_out(const std::string& address) {
  std::string text;
  for (const std::string_view part : split(address, '/')) {
    std::string words;
    for (const std::string& word : words_in(part)) words += (words.empty() ? "" : "_") + word;
    text = arrays::joined(text, words);
  }
  return text;
}

/// The group, file or folder whose rows these times belong to. A file of times speaks for what it is named after.
std::string owner_of(const Series& times) {
  std::string address = arrays::parent_of(times.address());
  const size_t slash = address.rfind('/') + 1;
  if (const auto file = as_time_name(address.substr(slash))) address = address.substr(0, slash) + file->owner;
  return spelled_out(arrays::joined(address, times.time_name->owner));
}

/// 0 if the times are not those of `series`, and else the more, the more closely they name it.
size_t claim_on(const Series& series, const std::string& owner) {
  const std::string address = spelled_out(series.address());
  if (owner == address) return std::string::npos;
  if (series.feature.camera && split(owner, '/').back() == split(address, '/').back()) return std::string::npos - 1;
  return owner.empty() || address.starts_with(owner + "/") ? owner.size() + 1 : 0;
}

ClockPtr clock_of_video(const Series& series, int64_t start) {
  Clock clock{series.stem};
  for (int64_t frame = 0; frame < series.rows; ++frame) {
    const double seconds = series.video->time_of(frame) - series.video->time_of(0);
    clock.times.push_back(start + std::llround(std::min(seconds, 1e8) * streams::kNanosecondsPerSecond));
  }
  return std::make_shared<Clock>(std::move(clock));
}

/// Whether all have as many rows, and no clock is a step or more from another at any of them.
bool were_taken_together(const Members& members) {
  const auto first = std::ranges::find_if(members, is_timed);
  const Clock* compared = nullptr;
  return std::ranges::all_of(members, [&](const Series* series) {
    if (series->rows != members.front()->rows) return false;
    if (!is_timed(series) || series->clock == (*first)->clock || series->clock.get() == compared) return true;
    compared = series->clock.get();
    const std::vector<int64_t>& times = (*first)->clock->times;
    const double period = streams::kNanosecondsPerSecond / streams::rate_of(times).value_or(1);
    return std::ranges::equal(times, compared->times, [&](int64_t left, int64_t right) {
      return static_cast<double>(std::abs(left - right)) < period;
    });
  });
}

/// One for each clock. It is a command if it only times actions.
std::vector<streams::Stream> streams_of(const Members& members) {
  std::vector<streams::Stream> found;
  for (const Series* series : members) {
    if (!is_timed(series) || series->time_name) continue;
    const auto kind = series->feature.camera       ? streams::Kind::Camera
                      : is_action(series->feature) ? streams::Kind::Command
                                                   : streams::Kind::Sensor;
    const streams::Times times = series->clock->times;
    const auto known = std::ranges::find(found, times.data(), [](const auto& stream) { return stream.times.data(); });
    if (known == found.end()) {
      found.push_back({series->feature.name, times, kind});
    } else if (kind < known->kind) {
      *known = {series->feature.name, times, kind};
    }
  }
  return found;
}

streams::Grid align_by_clocks(Contents& contents, const Members& members, double rate, const SourceOptions& options,
                              const Place& place, Findings& findings) {
  const std::vector<streams::Stream> all = streams_of(members);
  const streams::Grid grid = streams::lay_grid(all, rate);
  const auto last = std::ranges::max(all, {}, [](const auto& stream) { return stream.times.front(); });
  const auto first = std::ranges::min(all, {}, [](const auto& stream) {
    // A single command that was given just before the start holds throughout.
    const bool is_held = stream.kind == streams::Kind::Command && stream.times.size() == 1;
    return stream.times.back() + (is_held ? kLongestLead : 0);
  });
  const bool is_held = first.times.size() == 1 && last.times.front() - first.times.back() <= kLongestLead;
  if (grid.steps == 0 || (first.times.back() < last.times.front() && !is_held)) {
    throw Error(ErrorKind::Corrupt,
                "the times of '{}' start at {:.3f} s and those of '{}' end at {:.3f} s, so no step has both", last.name,
                static_cast<double>(last.times.front()) / streams::kNanosecondsPerSecond, first.name,
                static_cast<double>(first.times.back()) / streams::kNanosecondsPerSecond)
        .advise("The files of an episode must count time on one clock.");
  }
  contents.length = limits::check(grid.steps, limits::kEpisodeSteps, "the number of steps in an episode");
  streams::report_alignment(all, grid, {}, place, findings);
  for (Series* series : members) {
    if (is_timed(series)) align_series(*series, policy_of(*series, options), grid, contents);
  }
  return grid;
}

/// The number of rows that most tables have.
int64_t usual_rows(const Members& members) {
  std::map<int64_t, int> votes;
  for (const Series* series : members) votes[series->rows] += series->feature.camera || series->time_name ? 1 : 1000;
  return std::max_element(votes.rbegin(), votes.rend(), [](auto a, auto b) { return a.second < b.second; })->first;
}

/// Why the clocks do not explain the length of `series`.
std::string lack_of_times(const Series& series, const Members& members) {
  for (const Series* other : members) {
    if (!other->clock || other->clock->fault.empty()) continue;
    return fmt::format("the times in {} cannot be used: {}", other->clock->name, other->clock->fault);
  }
  return is_timed(&series) ? "the other files have no timestamps"
                           : "it has no timestamps to tell which belong together";
}

using Owners = std::vector<std::pair<Series*, std::string>>;

/// A table may have several times, as from the start and since 1970. One times all its columns: that which meets most
/// clocks elsewhere, else a simulator's, else the first.
void choose_among_clocks(const Owners& owners, const Members& members) {
  for (const auto& [times, owner] : owners) {
    const auto merit = [&](const Series* one) {
      const auto meets = [&](const Series* other) {
        return is_timed(one) && is_timed(other) && other->stem != one->stem &&
               other->clock->times.front() <= one->clock->times.back() &&
               one->clock->times.front() <= other->clock->times.back();
      };
      return std::tuple(is_timed(one), std::ranges::count_if(members, meets), lower_case(one->path).starts_with("sim"));
    };
    Members rivals;
    for (const auto& [other, its_owner] : owners) {
      if (its_owner == owner && other->stem == times->stem && other->rows == times->rows) rivals.push_back(other);
    }
    if (rivals.size() == 1 || rivals.front() != times) continue;
    const ClockPtr chosen = std::ranges::max(rivals, {}, merit)->clock;
    for (Series* rival : rivals) rival->clock = chosen;
  }
}

/// Scripts write local dates beside times since 1970, which are in UTC.
void settle_zones(const Members& members) {
  for (Series* series : members) {
    if (!is_timed(series) || !series->clock->lacks_zone) continue;
    Clock clock = *series->clock;
    for (const Series* other : members) {
      if (clock.lacks_zone && is_timed(other) && !other->clock->lacks_zone) settle_zone(clock, *other->clock);
    }
    series->clock = std::make_shared<Clock>(std::move(clock));
  }
}

/// Rows that become steps one for one are taken as evenly spaced, which their times may deny.
void report_uneven_times(const Members& members, Place place, Findings& findings) {
  for (const Series* series : members) {
    if (!series->clock) continue;
    const Clock& clock = *series->clock;
    if (clock.runs_backwards) {
      findings.warn("clock-irregular", place, "in {} {}, but the rows are taken as even steps", clock.name,
                    clock.fault);
      return;
    }
    const std::optional<double> rate =
        series->time_name || series->feature.camera ? streams::rate_of(clock.times) : std::nullopt;
    for (size_t row = 1; rate && row < clock.times.size(); ++row) {
      const double gap = static_cast<double>(clock.times[row] - clock.times[row - 1]) / streams::kNanosecondsPerSecond;
      if (gap <= std::max(kPausePeriods / *rate, kPauseSeconds)) continue;
      place.step = static_cast<int64_t>(row);
      findings.warn("clock-irregular", place, "in {} time jumps by {:.3g} s, but the rows are taken as even steps",
                    clock.name, gap);
      return;
    }
  }
}

/// The episode field `fps`. A video's own rate is often only its writer's default.
std::optional<double> stated_rate(const Contents& contents) {
  for (const Series& series : contents.series) {
    if (!series.is_field() || lower_case(series.path) != "fps") continue;
    const ArrayPtr values = series.read({0, 1}, false).values;
    if (!values || !is_number(describe_type(values->type()).dtype)) continue;
    if (const auto numbers = numbers_as_doubles(values); numbers.size() == 1 && numbers[0] > 0) return numbers[0];
  }
  return std::nullopt;
}

}  // namespace

void find_clocks(Contents& contents, const SourceOptions& options) {
  const Members members = steps_in(contents);
  Owners owners;
  for (Series* series : members) {
    if (!series->time_name) continue;
    const std::string name = series->file.name() + (series->path.empty() ? "" : ", '" + series->path + "',");
    series->clock =
        std::make_shared<Clock>(make_clock(name, series->read({0, series->rows}, false).values,
                                           series->time_name->unit ? series->time_name->unit : options.time_unit));
    owners.emplace_back(series, owner_of(*series));
  }
  settle_zones(members);
  choose_among_clocks(owners, members);
  for (Series* series : members) {
    size_t best = series->clock ? std::string::npos : 0;
    for (const auto& [times, owner] : owners) {
      const size_t claim = claim_on(*series, owner);
      if (claim <= best) continue;
      if (times->rows == series->rows) {
        series->clock = times->clock;
        series->fault.reset();
        best = claim;
      } else if (series->feature.camera && claim >= std::string::npos - 1) {
        series->fault =
            length_mismatch(*series, 0, fmt::format("{} has {}", times->clock->name, counted(times->rows, "time")));
        best = claim;
      }
    }
  }
  // A series with a row for each time of one clock, and of no other, was taken with it.
  std::map<int64_t, std::vector<ClockPtr>> by_rows;
  std::optional<int64_t> start;
  for (const Series* series : members) {
    if (!is_timed(series)) continue;
    std::vector<ClockPtr>& clocks = by_rows[series->rows];
    const auto is_same = [&](const ClockPtr& clock) {
      return clock == series->clock || clock->times == series->clock->times;
    };
    if (std::ranges::none_of(clocks, is_same)) clocks.push_back(series->clock);
    start = std::min(series->clock->times.front(), start.value_or(series->clock->times.front()));
  }
  for (Series* series : members) {
    if (series->clock) continue;
    if (series->video && options.videos_start_with_rows && start && series->rows > 0) {
      series->clock = clock_of_video(*series, *start);
    } else if (by_rows[series->rows].size() == 1) {
      series->clock = by_rows[series->rows].front();
    }
  }
}

std::optional<double> natural_rate(Contents& contents) {
  const Members members = steps_in(contents);
  if (members.empty()) return std::nullopt;
  if (!were_taken_together(members) && std::ranges::all_of(members, is_timed)) {
    return streams::default_rate(streams_of(members));
  }
  std::optional<double> rate;
  if (const auto timed = std::ranges::find_if(members, is_timed); timed != members.end()) {
    rate = streams::rate_of((*timed)->clock->times);
  } else if (const auto stated = stated_rate(contents); stated && *stated <= limits::kFps) {
    return stated;
  } else if (const auto film = std::ranges::find_if(members, [](const Series* one) { return one->video != nullptr; });
             film != members.end()) {
    rate = streams::rate_of(clock_of_video(**film, 0)->times);
  }
  if (!rate || *rate > limits::kFps || *rate < 0.01) return std::nullopt;
  return std::abs(*rate - std::round(*rate)) <= kRateTolerance * *rate ? std::round(*rate)
                                                                       : std::round(*rate * 100) / 100;
}

void match_steps(Contents& contents, std::optional<double> rate, const SourceOptions& options, const Place& place,
                 Findings& findings) {
  const Members members = steps_in(contents);
  if (members.empty()) return;
  const bool are_timed = rate && std::ranges::all_of(members, is_timed) && !streams_of(members).empty();
  if (are_timed && (options.asks_for_alignment() || !were_taken_together(members))) {
    add_offsets(contents, align_by_clocks(contents, members, *rate, options, place, findings));
    return;
  }
  Members timed = members;
  std::erase_if(timed, std::not_fn(is_timed));
  if (rate && !timed.empty() && !were_taken_together(timed) && !streams_of(timed).empty()) {
    const streams::Grid grid = align_by_clocks(contents, timed, *rate, options, place, findings);
    for (Series* series : members) {
      if (!is_timed(series)) series->fault = length_mismatch(*series, 0, lack_of_times(*series, members));
    }
    return add_offsets(contents, grid);
  }
  if (!options.policies.empty()) {
    const auto untimed = std::ranges::find_if_not(members, is_timed);
    throw Error(ErrorKind::Corrupt, "the recipe's `align` cannot be followed: {}",
                untimed == members.end() ? "the times tell no rate" : lack_of_times(**untimed, members))
        .at({.feature = untimed == members.end() ? "" : (*untimed)->feature.name});
  }
  report_uneven_times(members, place, findings);
  contents.length = options.cuts_uneven ? std::ranges::min(members, {}, &Series::rows)->rows : usual_rows(members);
  limits::check(contents.length, limits::kEpisodeSteps, "the number of steps in an episode");
  for (Series* series : members) {
    if (series->rows == contents.length) continue;
    if (options.cuts_uneven) {
      findings.warn("feature-length-mismatch", {series->file.str(), {}, place.episode, {}, series->feature.name},
                    "it has {}, and is cut to the {} of the shortest", counted(series->rows, "row"), contents.length);
    } else {
      series->fault = length_mismatch(*series, contents.length, lack_of_times(*series, members));
    }
  }
}

Error length_mismatch(const Series& series, int64_t length, std::string_view why) {
  const std::string steps = length > 0 ? " where the episode has " + counted(length, "step") : "";
  const std::string remedy =
      series.video ? "video_start = \"first-row\" if the video starts at the first of the tables' timestamps"
      : series.feature.camera
          ? "skip = [...] to pass over files"
          : fmt::format("fields = [{}] if it does not belong to steps",
                        arrays::glob_for(series.path.empty()
                                             ? series.stem + series.file.name().substr(series.file.name().rfind('.'))
                                             : series.path));
  return Error(ErrorKind::Corrupt, "it has {}{}, and {}", counted(series.rows, series.feature.camera ? "frame" : "row"),
               steps, why)
      .classify("feature-length-mismatch")
      .advise("Leave it out with --drop, or give --recipe a file that says under [source]:\n" +
              std::string(length > 0 ? "uneven = \"cut\" if all start together, at one rate; or " : "") + remedy + ".");
}

}  // namespace robospool::folders
