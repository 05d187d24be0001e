#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "formats/lerobot/file_set.h"
#include "media/video.h"

namespace robospool::lerobot {

/// Where one episode's frames are in one camera's videos.
struct Window {
  static constexpr double kEnd = std::numeric_limits<double>::infinity();

  FileId file = kNoFile;
  /// Seconds in the file, half-open.
  double from = 0;
  double to = kEnd;
  /// Where the next window of the file starts.
  double next = kEnd;
  /// If the file has exactly `frames_of_all` frames, the episodes' lengths account for each of them, and this
  /// episode's start at `frames_before` whatever its times say. -1 where the windows do not allow that conclusion.
  int64_t frames_before = -1;
  int64_t frames_of_all = -1;
  /// Whether another episode claims some of the same frames.
  bool is_contested = false;
};

/// One camera's videos.
struct CameraVideos {
  FileSet files;
  /// One for each episode.
  std::vector<Window> windows;
};

/// Fills in what follows from comparing each window with the others in its file.
void relate_windows(std::vector<Window>& windows, std::span<const int64_t> lengths, double fps);

/// One camera's videos in their order, taken as one run of frames.
struct VideoSequence {
  /// A frame of the video at position `file` in `order`. The end of one video counts as the start of the next.
  struct Position {
    size_t file = 0;
    int64_t frame = 0;

    bool operator==(const Position&) const = default;
  };

  std::vector<FileId> order;
  std::function<std::shared_ptr<const Video>(FileId)> open;

  /// Lays episodes back to back from `position`, which moves on, for as long as each lies within one video.
  std::vector<Window> lay_out(std::span<const int64_t> lengths, Position& position) const;
};

/// The windows of episodes that lie back to back, in order, if they fill each video exactly.
std::optional<std::vector<Window>> tile_windows(std::span<const int64_t> lengths, const VideoSequence& sequence,
                                                double fps);

/// Frames first..end-1 of a video.
struct FrameRange {
  int64_t first = 0;
  int64_t end = 0;

  int64_t size() const { return end - first; }
};

FrameRange frames_in(const Video& video, const Window& window, double fps);
/// With one more at the end, if it is nobody else's: some writers end a window at its last frame, not after it.
FrameRange frames_within_reach(const Video& video, const Window& window, double fps);

/// The frame for each of an episode's timestamps. Throws Corrupt unless the files leave one answer.
std::vector<int64_t> match_frames(const Video& video, const Window& window, std::span<const double> times, double fps,
                                  const Place& place, Findings& findings);

}  // namespace robospool::lerobot
