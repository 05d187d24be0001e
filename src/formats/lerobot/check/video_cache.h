#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "base/lru_cache.h"
#include "formats/lerobot/video_windows.h"
#include "media/packed_video.h"

namespace robospool::lerobot {

/// The videos of a dataset under examination, or as much of each as is left. The sample tables of a large dataset do
/// not all fit in memory, so those not in use are kept packed, and the few facts that are asked again and again
/// apart. Safe to use from many threads.
class VideoCache {
 public:
  struct Opened {
    /// Null if nothing is left.
    std::shared_ptr<const Video> video;
    std::optional<Error> damage;
  };

  struct Facts {
    /// Empty if nothing is left.
    std::optional<int64_t> frames;
    std::optional<Error> damage;
    /// By the bits of a window's start and end.
    std::map<std::pair<uint64_t, uint64_t>, FrameRange> ranges;
  };

  /// `in_use` is how many videos are needed at once.
  VideoCache(int64_t memory, int64_t in_use);

  std::shared_ptr<const Opened> open(const Path& path);
  /// The first call for a file names the windows worth remembering.
  std::shared_ptr<const Facts> facts(const Path& path, std::span<const Window> windows = {}, double fps = 0);
  /// As frames_in(), with the rate that facts() had. Nothing if there is no video to count in.
  std::optional<FrameRange> frames_of(const Path& path, const Window& window, double fps);

 private:
  struct Packed {
    std::optional<PackedVideo> video;
    std::optional<Error> damage;
  };

  /// Sets `video` too, unless nothing is left.
  static Packed open_or_salvage(const Path& path, std::shared_ptr<const Video>& video);

  LruCache<std::string, Packed> packed_;
  LruCache<std::string, Opened> opened_;
  LruCache<std::string, Facts> facts_{INT64_MAX};
};

}  // namespace robospool::lerobot
