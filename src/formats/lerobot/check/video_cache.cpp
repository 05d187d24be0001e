#include "formats/lerobot/check/video_cache.h"

#include <algorithm>
#include <bit>

namespace robospool::lerobot {
namespace {

VideoCache::Opened open_or_salvage(const Path& path) {
  VideoCache::Opened opened;
  try {
    opened.video = Video::open(path);
    return opened;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Interrupted || error.kind() == ErrorKind::Io) throw;
    opened.damage = error;
  }
  try {
    if (opened.damage->code() == "video-undecodable") opened.video = Video::salvage(path);
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
  }
  return opened;
}

std::pair<uint64_t, uint64_t> key_of(const Window& window) {
  return {std::bit_cast<uint64_t>(window.from), std::bit_cast<uint64_t>(std::min(window.to, window.next))};
}

}  // namespace

VideoCache::VideoCache(int64_t memory)
    : opened_(memory, [](const Opened& opened) { return opened.video ? opened.video->memory_size() : 1024; }) {}

std::shared_ptr<const VideoCache::Opened> VideoCache::open(const Path& path) {
  return opened_.get(path.key(), [&] { return std::make_shared<const Opened>(open_or_salvage(path)); });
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
