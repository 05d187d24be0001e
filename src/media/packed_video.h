#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "media/video.h"

namespace robospool {

/// A file's Video in two to four bytes a packet, where the Video takes 44. Unpacking it reads no file.
class PackedVideo {
 public:
  /// `file` must have been opened before `video` was read from it, so that any change since is noticed.
  PackedVideo(const File& file, const Video& video);

  std::shared_ptr<const Video> unpack() const;
  int64_t memory_size() const;

 private:
  /// How a packet follows the one before it. Most videos have only a few. Differences wrap around.
  struct Pattern {
    uint64_t dts_step;
    uint64_t pts_after_dts;
    bool is_key;
    bool is_hidden;
    /// Whether it does not start where the last one ends.
    bool has_gap;

    auto operator<=>(const Pattern&) const = default;
  };

  std::shared_ptr<const CodecParameters> parameters_;
  std::shared_ptr<const PacketSource> source_;
  SoundSpan sound_;
  size_t packet_count_;
  std::vector<Pattern> patterns_;
  /// For each packet: the position of its pattern, its size, and its gap if it has one.
  std::string varints_;
};

}  // namespace robospool
