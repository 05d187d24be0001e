#include "formats/log/episodes.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "formats/log/meaning.h"
#include "formats/log/refusals.h"
#include "statistics/quantile.h"

namespace robospool::logs {
namespace {

using streams::Interval;

/// Stamps further from the log time than this are on another clock.
constexpr double kMostSkewSeconds = 2;
/// Topics whose delays differ by more than this are visibly out of step.
constexpr double kQuietDelaySeconds = 0.2;

/// True for a text that starts an episode, false for one that ends it, and empty for any other.
std::optional<bool> switch_in(std::string_view text) {
  for (const std::string& word : words_of(text)) {
    if (word == "start" || word == "begin") return true;
    if (word == "stop" || word == "end" || word == "done") return false;
  }
  return std::nullopt;
}

std::vector<Interval> marked_intervals(const Series& series, const std::vector<double>& numbers) {
  if (series.content != Series::Content::Text && series.content != Series::Content::Numbers) {
    throw Error(ErrorKind::Usage, "the marker {} holds neither a flag, a number nor a text", series.topic);
  }
  const Track& track = series.tracks.front();
  const auto has_switch = [](const std::string& text) { return switch_in(text).has_value(); };
  const bool has_switches = series.is_boolean || std::ranges::any_of(track.texts, has_switch);
  std::vector<Interval> intervals;
  bool is_open = false;
  for (int64_t i = 0; i < std::ssize(*track.times); ++i) {
    const auto row = numbers.begin() + i * track.width;
    const bool repeats = i > 0 && (track.texts.empty() ? track.width > 0 && std::equal(row - track.width, row, row)
                                                       : track.texts[i] == track.texts[i - 1]);
    const std::optional<bool> starts = !has_switches       ? true
                                       : series.is_boolean ? std::optional(*row != 0)
                                                           : switch_in(track.texts[i]);
    if (repeats || !starts) continue;
    if (is_open) intervals.back().end = (*track.times)[i];
    is_open = *starts;
    if (is_open) intervals.push_back({.start = (*track.times)[i]});
  }
  return intervals;
}

/// The gaps are those of the first camera, else of the first sensor, and of any camera that has lost packets.
std::vector<Interval> intervals_between_gaps(const RecordingIndex& recording, const Choice& choice,
                                             std::span<const streams::Stream> timelines, double seconds) {
  const auto first_kind = std::ranges::min(timelines, {}, &streams::Stream::kind).kind;
  std::vector<streams::Times> watched = {std::ranges::find(timelines, first_kind, &streams::Stream::kind)->times};
  for (const ChosenStream& stream : choice.streams) {
    const Track& track = *tracks_of(stream, recording).front();
    if (!track.spoilt_times.empty()) watched.emplace_back(*track.times);
  }
  std::set<int64_t> ends;
  for (const streams::Times times : watched) {
    for (const Interval& stretch : streams::split_at_gaps(times, seconds)) ends.insert(stretch.end);
  }
  std::vector<Interval> intervals;
  intervals.reserve(ends.size());
  for (const int64_t end : ends)
    intervals.push_back({intervals.empty() ? Interval().start : intervals.back().end, end});
  return intervals;
}

void check_messages(const RecordingIndex& recording, const Choice& choice, const Settings& settings, Place place,
                    Findings& findings) {
  std::vector<std::pair<double, std::string>> skews;
  for (const auto& [name, topic] : recording.topics) {
    const auto is_of_topic = [&own = name](const ChosenStream& stream) { return stream.request.topic == own; };
    const auto stream = std::ranges::find_if(choice.streams, is_of_topic);
    if (stream == choice.streams.end() && name != choice.task_topic && name != settings.marker_topic) continue;
    if (topic.damaged > 0) {
      findings.error("message-undecodable", {.file = place.file, .feature = name},
                     "{} of its {} cannot be decoded, so earlier values are held: {}", topic.damaged,
                     counted(topic.messages, "message"), topic.damage);
    }
    if (!topic.skew || stream == choice.streams.end() || stream->request.kind == streams::Kind::Latched) continue;
    if (stream->request.kind != streams::Kind::Command) skews.emplace_back(*topic.skew, name);
    if (settings.uses_stamps && std::abs(*topic.skew) > kMostSkewSeconds) {
      throw Error(ErrorKind::Unsupported, "the stamps of {} are {:.4g} s from the recorder's clock", name, *topic.skew)
          .advise("They are simulated, or another machine's. Use clock = \"log\".");
    }
  }
  if (skews.empty()) return;
  const auto [behind, ahead] = std::ranges::minmax(skews);
  if (ahead.first - behind.first <= kQuietDelaySeconds) return;
  findings.warn(
      "clock-skew", std::move(place),
      "for messages that arrive together, the stamps of {} are {:.4g} s behind those of {}: either it arrives "
      "late, which clock = \"header\" in a recipe makes up for, or their clocks differ, which clock = \"log\" does",
      behind.second, ahead.first - behind.first, ahead.second);
}

void report_lost_packets(const RecordingIndex& recording, const Choice& choice, const Interval& within,
                         const streams::Grid& grid, Place place, Findings& findings) {
  for (const ChosenStream& stream : choice.streams) {
    if (!stream.feature.camera) continue;
    const std::vector<int64_t>& times = tracks_of(stream, recording).front()->spoilt_times;
    const auto first = std::ranges::lower_bound(times, within.start);
    const auto last = std::ranges::lower_bound(times, within.end);
    if (first == last) continue;
    place.feature = stream.feature.name;
    findings.error("video-packet-lost", place,
                   "{} lacks a packet, first at {:.2f} s, which spoils {} before the next key frame; the last sound "
                   "picture is held instead, or ends the episode if no key frame follows",
                   stream.request.topic, static_cast<double>(*first - grid.time_of(0)) / streams::kNanosecondsPerSecond,
                   counted(last - first, "frame"));
  }
}

/// The rate of the other recordings, or of a recipe that was drafted from others, may be too high for these cameras.
void report_slow_cameras(std::span<const streams::Stream> timelines, double fps, Place place, Findings& findings) {
  constexpr double kLeastShare = 0.8;
  for (const streams::Stream& one : timelines) {
    const auto rate = one.kind == streams::Kind::Camera ? streams::rate_of(one.times) : std::nullopt;
    if (!rate || std::max(std::round(*rate), 1.0) >= kLeastShare * fps) continue;
    place.feature = one.name;
    findings.warn("camera-slow", place, "it runs at {:.3g} Hz here, and the steps at {:g}, so its pictures repeat",
                  *rate, fps);
  }
}

}  // namespace

double choose_rate(std::span<const RecordingIndex> recordings, const Choice& choice, const Settings& settings) {
  if (settings.fps) return *settings.fps;
  std::vector<double> rates;
  std::optional<Error> fault;
  for (const RecordingIndex& recording : recordings) {
    std::vector<streams::Stream> main;
    try {
      main = main_timelines(choice.streams, recording);
    } catch (const Error& error) {
      if (!fault) fault = error;
      continue;
    }
    if (const auto rate = streams::default_rate(main)) rates.push_back(*rate);
  }
  if (rates.empty() && fault) throw Error(*fault);
  if (rates.empty()) {
    throw Error(ErrorKind::Unsupported, "no camera, joint or command has two messages to tell a rate by")
        .at({.file = recordings.front().recording.path.str()})
        .advise("Give one with --fps, or as `fps` in a recipe.");
  }
  return median_of(std::move(rates));
}

void add_episodes(const RecordingIndex& recording, size_t place, const std::vector<double>& markers,
                  const Choice& choice, const Settings& settings, double fps, std::vector<EpisodeSteps>& episodes,
                  Findings& findings) {
  const std::string file = recording.recording.path.str();
  std::vector<streams::Stream> all;
  for (const ChosenStream& stream : choice.streams) {
    std::ranges::copy(timelines_of(stream, recording), std::back_inserter(all));
  }
  check_messages(recording, choice, settings, {.file = file}, findings);
  std::vector<Interval> intervals(1);
  if (settings.gap_seconds) intervals = intervals_between_gaps(recording, choice, all, *settings.gap_seconds);
  if (!settings.marker_topic.empty()) {
    intervals = marked_intervals(require_series(recording, settings.marker_topic, ""), markers);
    if (intervals.empty()) {
      throw Error(ErrorKind::Missing, "{} never starts an episode", settings.marker_topic).classify("topic-missing");
    }
  }
  const size_t before = episodes.size();
  int64_t empty = 0;
  for (Interval within : intervals) {
    // What was commanded before a pause in the recording says nothing of what follows it.
    const int64_t resumed = within.start;
    for (const streams::Stream& one : all) {
      if (!settings.gap_seconds || one.kind != streams::Kind::Command) continue;
      const auto next = std::ranges::lower_bound(one.times, resumed);
      within.start = std::max(within.start, next != one.times.end() ? std::min(*next, within.end) : within.end);
    }
    const streams::Grid grid = within.start < within.end ? streams::lay_grid(all, fps, within) : streams::Grid();
    if (grid.steps == 0) {
      ++empty;
      continue;
    }
    const Place own{.file = file, .episode = std::ssize(episodes)};
    report_lost_packets(recording, choice, within, grid, own, findings);
    report_slow_cameras(all, fps, own, findings);
    streams::report_alignment(all, grid, within, own, findings);
    episodes.push_back({place, grid});
  }
  if (episodes.size() == before) throw without_overlap(recording, choice, fps);
  if (empty == 0) return;
  findings.warn("episode-empty", {.file = file},
                "{} of its {} are left out, having no step with a value of every stream", empty,
                counted(std::ssize(intervals), "episode"));
}

}  // namespace robospool::logs
