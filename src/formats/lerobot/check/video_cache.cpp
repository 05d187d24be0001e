#include "formats/lerobot/check/video_cache.h"

#include <algorithm>
#include <bit>

#include "base/file.h"

namespace robospool::lerobot {
namespace {

/// Each pass goes through the videos in order, so more would only be memory that has to be faulted in.
constexpr int64_t kUnpackedMemory = 16 << 20;
/// For a path, codec parameters or an Error.
constexpr int64_t kBytesBesideTable = 1024;

std::pair<uint64_t, uint64_t> key_of(const Window& window) {
  return {std::bit_cast<uint64_t>(window.from), std::bit_cast<uint64_t>(std::min(window.to, window.next))};
}

}  // namespace

VideoCache::VideoCache(int64_t memory, int64_t in_use)
    : packed_(memory, [](const Packed& one) { return kBytesBesideTable + (one.video ? one.video->memory_size() : 0); }),
      opened_(
          std::min(memory, kUnpackedMemory),
          [](const Opened& one) { return kBytesBesideTable + (one.video ? one.video->memory_size() : 0); }, in_use) {}

VideoCache::Packed VideoCache::open_or_salvage(const Path& path, std::shared_ptr<const Video>& video) {
  Packed packed;
  const auto read_with = [&](const auto& read) {
    const File file(path);
    video = read(path);
    packed.video.emplace(file, *video);
  };
  try {
    read_with(Video::open);
    return packed;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Interrupted || error.kind() == ErrorKind::Io) throw;
    packed.damage = error;
  }
  try {
    if (packed.damage->code() == "video-undecodable") read_with(Video::salvage);
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
  }
  return packed;
}

std::shared_ptr<const VideoCache::Opened> VideoCache::open(const Path& path) {
  return opened_.get(path.key(), [&] {
    std::shared_ptr<const Video> video;
    const auto packed =
        packed_.get(path.key(), [&] { return std::make_shared<const Packed>(open_or_salvage(path, video)); });
    if (!video && packed->video) video = packed->video->unpack();
    return std::make_shared<const Opened>(Opened{video, packed->damage});
  });
}

std::shared_ptr<const VideoCache::Facts> VideoCache::facts(const Path& path, std::span<const Window> windows,
                                                           double fps) {
  return facts_.get(path.key(), [&] {
    const auto opened = open(path);
    auto facts = std::make_shared<Facts>(Facts{.damage = opened->damage});
    if (!opened->video) return facts;
    facts->frames = opened->video->frame_count();
    for (const Window& window : windows) facts->ranges[key_of(window)] = frames_in(*opened->video, window, fps);
    return facts;
  });
}

std::optional<FrameRange> VideoCache::frames_of(const Path& path, const Window& window, double fps) {
  const auto known = facts(path);
  if (!known->frames) return std::nullopt;
  if (const auto found = known->ranges.find(key_of(window)); found != known->ranges.end()) return found->second;
  const auto video = open(path)->video;
  return video ? std::optional(frames_in(*video, window, fps)) : std::nullopt;
}

}  // namespace robospool::lerobot
