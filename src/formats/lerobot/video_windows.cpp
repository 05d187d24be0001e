#include "formats/lerobot/video_windows.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/interrupt.h"
#include "base/text.h"

namespace robospool::lerobot {
namespace {

/// `episodes` are those of one file, in their own order.
void relate_in_file(std::vector<Window>& windows, std::vector<size_t> episodes, std::span<const int64_t> lengths,
                    double fps) {
  const auto start_of = [&](size_t episode) { return windows[episode].from; };
  const auto spans_its_length = [&](size_t episode) {
    const Window& window = windows[episode];
    return window.to == Window::kEnd || std::abs((window.to - window.from) * fps - lengths[episode]) < 0.5;
  };
  if (std::ranges::is_sorted(episodes, {}, start_of) && std::ranges::all_of(episodes, spans_its_length)) {
    int64_t frames = 0;
    for (const size_t episode : episodes)
      windows[episode].frames_before = std::exchange(frames, frames + lengths[episode]);
    for (const size_t episode : episodes) windows[episode].frames_of_all = frames;
  }

  std::ranges::stable_sort(episodes, {}, start_of);
  const auto end_of = [&](size_t episode) {
    const Window& window = windows[episode];
    return std::max(std::min(window.to, window.from + lengths[episode] / fps), window.from + 1 / fps);
  };
  size_t furthest = episodes.front();
  for (size_t i = 1; i < episodes.size(); ++i) {
    Window& window = windows[episodes[i]];
    windows[episodes[i - 1]].next = window.from;
    if (window.from < end_of(furthest) - 0.5 / fps) window.is_contested = windows[furthest].is_contested = true;
    if (end_of(episodes[i]) > end_of(furthest)) furthest = episodes[i];
  }
}

/// The first frame that is shown at or after `seconds`, give or take half a frame.
int64_t first_frame_from(const Video& video, double seconds, double fps) {
  int64_t low = 0;
  for (int64_t high = video.frame_count(); low < high;) {
    const int64_t middle = std::midpoint(low, high);
    if (video.time_of(middle) < seconds - 0.5 / fps) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// The nearest frame to each time, unless one is half a frame or more away, or outside `allowed`.
std::optional<std::vector<int64_t>> nearest_frames(const Video& video, FrameRange allowed, double start,
                                                   std::span<const double> times, double fps) {
  if (allowed.size() <= 0) return std::nullopt;
  std::vector<int64_t> frames;
  frames.reserve(times.size());
  int64_t guess = allowed.first;
  for (const double time : times) {
    if (!std::isfinite(time)) return std::nullopt;
    const auto distance = [&](int64_t frame) { return std::abs(video.time_of(frame) - (start + time)); };
    const bool guessed_right = guess < allowed.end && distance(guess) < 1e-4;
    const int64_t frame = guessed_right ? guess : video.frame_nearest(start + time);
    if (frame < allowed.first || frame >= allowed.end || distance(frame) >= 0.5 / fps) return std::nullopt;
    frames.push_back(frame);
    guess = frame + 1;
  }
  return frames;
}

bool has_repeats(std::vector<int64_t> frames) {
  if (!std::ranges::is_sorted(frames)) std::ranges::sort(frames);
  return std::ranges::adjacent_find(frames) != frames.end();
}

/// Whether a run of frames starts at `start` and steps by 1 / fps, to within half a frame.
bool is_regular(const Video& video, FrameRange range, double start, double fps) {
  for (int64_t frame = range.first; frame < range.end; ++frame) {
    if (std::abs((video.time_of(frame) - start) * fps - (frame - range.first)) >= 0.5) return false;
  }
  return true;
}

Error mismatch(const Video& video, const Window& window, FrameRange range, int64_t length, double fps) {
  const double duration = video.frame_count() == 0 ? 0 : video.time_of(video.frame_count() - 1) + 1 / fps;
  if (range.size() == 0 && window.from > 0) {
    return Error(ErrorKind::Corrupt, "its frames are said to start at {:.3f} s, but the video lasts {:.3f} s",
                 window.from, duration)
        .classify("video-window-wrong");
  }
  if (range.size() < length) {
    return Error(ErrorKind::Corrupt, "the video has {} for its {}", counted(range.size(), "frame"),
                 counted(length, "step"))
        .classify("video-frames-missing");
  }
  return Error(ErrorKind::Corrupt, "its {} do not fall on the times of its {}", counted(length, "timestamp"),
               counted(range.size(), "frame"))
      .classify(is_regular(video, range, window.from, fps) ? "timestamp-off-grid" : "video-timeline-irregular");
}

}  // namespace

void relate_windows(std::vector<Window>& windows, std::span<const int64_t> lengths, double fps) {
  std::map<FileId, std::vector<size_t>> by_file;
  for (size_t episode = 0; episode < windows.size(); ++episode) {
    Window& window = windows[episode];
    window = {window.file, window.from, window.to};
    if (window.file != kNoFile && lengths[episode] > 0) by_file[window.file].push_back(episode);
  }
  for (auto& [file, episodes] : by_file) relate_in_file(windows, std::move(episodes), lengths, fps);
}

std::vector<Window> VideoSequence::lay_out(std::span<const int64_t> lengths, Position& position) const {
  std::vector<Window> windows;
  const auto take_empty_episodes = [&] {
    while (windows.size() < lengths.size() && lengths[windows.size()] == 0) windows.emplace_back();
  };
  for (take_empty_episodes(); position.file < order.size(); position = {position.file + 1, 0}) {
    check_interrupt();
    const auto video = open(order[position.file]);
    while (windows.size() < lengths.size() && lengths[windows.size()] <= video->frame_count() - position.frame) {
      windows.push_back({order[position.file], video->time_of(position.frame)});
      position.frame += lengths[windows.size() - 1];
      take_empty_episodes();
    }
    if (position.frame < video->frame_count()) break;
  }
  return windows;
}

std::optional<std::vector<Window>> tile_windows(std::span<const int64_t> lengths, const VideoSequence& sequence,
                                                double fps) {
  VideoSequence::Position position;
  std::vector<Window> windows = sequence.lay_out(lengths, position);
  if (windows.size() < lengths.size() || position.file < sequence.order.size()) return std::nullopt;
  relate_windows(windows, lengths, fps);
  return windows;
}

FrameRange frames_in(const Video& video, const Window& window, double fps) {
  const int64_t first = first_frame_from(video, window.from, fps);
  return {first, std::max(first, first_frame_from(video, std::min(window.to, window.next), fps))};
}

FrameRange frames_within_reach(const Video& video, const Window& window, double fps) {
  return frames_in(video, {window.file, window.from, window.to + 1 / fps, window.next}, fps);
}

std::vector<int64_t> match_frames(const Video& video, const Window& window, std::span<const double> times, double fps,
                                  const Place& place, Findings& findings) {
  const int64_t length = std::ssize(times);
  double start = window.from;
  FrameRange range = frames_in(video, window, fps);
  FrameRange allowed = frames_within_reach(video, window, fps);
  if (window.frames_of_all == video.frame_count()) {
    if (range.first != window.frames_before) {
      start = video.time_of(window.frames_before);
      findings.error("video-window-wrong", place,
                     "its frames are said to start at {:.3f} s, but by the episodes' lengths they start at {:.3f} s",
                     window.from, start);
    }
    allowed = range = {window.frames_before, window.frames_before + length};
  } else if (window.is_contested) {
    throw Error(ErrorKind::Corrupt, "its frames, from {:.3f} s on, are claimed by another episode too", window.from)
        .classify("video-window-wrong");
  }

  const auto nearest = nearest_frames(video, allowed, start, times, fps);
  if (nearest && !(range.size() <= length && has_repeats(*nearest))) {
    if (range.size() > length) {
      findings.warn("video-frames-surplus", place, "the video has {} for its {}", counted(range.size(), "frame"),
                    counted(length, "step"));
    }
    return *nearest;
  }
  if (range.size() != length || !std::ranges::is_sorted(times)) throw mismatch(video, window, range, length, fps);

  if (is_regular(video, range, start, fps)) {
    findings.error("timestamp-off-grid", {.file = place.file, .episode = place.episode},
                   "the timestamps miss the frames, but there is one frame for each step, so they are taken in order");
  } else {
    findings.error(
        "video-timeline-irregular", place,
        "the frames are not shown at {} a second, but there is one for each step, so they are taken in order", fps);
  }
  std::vector<int64_t> frames(length);
  std::iota(frames.begin(), frames.end(), range.first);
  return frames;
}

}  // namespace robospool::lerobot
