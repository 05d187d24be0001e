#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/path.h"
#include "media/coding.h"
#include "media/transform.h"

namespace robospool {

/// What a decoder must be told, and what two runs of packets must share to sit in one file. Defined in media/ffmpeg.h.
struct CodecParameters;
class File;
class PacketSource;
/// The audio tracks of a file. Defined in media/sound.h.
struct Sound;

/// A stretch of a file's sound, in seconds of that file.
struct SoundSpan {
  /// Null for silence.
  std::shared_ptr<const Sound> sound;
  double start = 0;
  double end = std::numeric_limits<double>::infinity();
};

struct SoundFormat {
  /// FFmpeg's name ("aac").
  std::string codec;
  int channels = 0;
  int sample_rate = 0;
};

/// One stream of video: its sample table and its packets, in an MP4 file or in memory. Frames are numbered in display
/// order, without those that an edit list hides. Immutable, and safe to share.
class Video {
 public:
  struct Packet {
    int64_t offset;
    int32_t size;
    bool is_key;
    int64_t pts;    // In ticks.
    int64_t dts;    // In ticks.
    int64_t frame;  // -1 if hidden.
  };

  /// Reads an MP4 or QuickTime file's sample table, and none of its packets but the first of MPEG-4 and VP9.
  /// Follows no reference to another file, and holds no descriptor.
  static std::shared_ptr<const Video> open(const Path& path);
  /// The same for a whole file in memory.
  static std::shared_ptr<const Video> from_bytes(const Bytes& content);
  /// The whole groups of pictures at the start of a file that is cut short. Throws if its index is gone too.
  static std::shared_ptr<const Video> salvage(const Path& path);

  /// The packets need not know their `frame` yet: any but -1 is replaced. `sound` starts at the video's time 0.
  Video(std::shared_ptr<const CodecParameters> parameters, std::vector<Packet> packets,
        std::shared_ptr<const PacketSource> source, SoundSpan sound = {});
  /// Over packets in memory.
  Video(std::shared_ptr<const CodecParameters> parameters, std::vector<Packet> packets, Bytes content,
        SoundSpan sound = {});

  Coding coding() const;
  /// Of the pictures as they are shown, after orientation().
  int height() const { return shown_size().height; }
  int width() const { return shown_size().width; }
  /// How the file says that its pictures are to be turned, as a phone's does. Decoding a Clip applies it.
  Orientation orientation() const;
  /// FFmpeg's name ("yuv420p"). It may decode one frame.
  std::string pixel_format() const;

  bool has_sound() const { return sound_.sound != nullptr; }
  /// Of the first audio track, if there is one.
  std::optional<SoundFormat> sound_format() const;
  const SoundSpan& sound() const { return sound_; }

  int64_t frame_count() const;
  /// Seconds from the start of the presentation.
  double time_of(int64_t frame) const;
  /// The frame shown nearest to `seconds`. The video must have one.
  int64_t frame_nearest(double seconds) const;

  /// In decoding order.
  const std::vector<Packet>& packets() const;
  /// The position in packets() of a frame's packet.
  int64_t packet_of(int64_t frame) const;
  Bytes read_packet(int64_t position) const;
  /// Any stretch of the bytes that the packets' offsets refer to.
  void read_into(int64_t offset, int64_t length, void* out) const;
  const CodecParameters& parameters() const;
  /// Empty for a video in memory.
  const std::string& file_name() const;

  /// Equal only for videos whose frames decode alike. It goes by a file's path and identity, or by the bytes in memory.
  /// Empty for a bare_video(), all of whose packets would have to be read.
  std::optional<Digest> fingerprint() const;

  /// What this object holds in memory, for caches.
  int64_t memory_size() const;

 private:
  static std::shared_ptr<const Video> read(const File& file, std::shared_ptr<const PacketSource> source,
                                           bool may_be_cut);
  PictureSize shown_size() const;

  std::shared_ptr<const CodecParameters> parameters_;
  std::vector<Packet> packets_;
  std::vector<int32_t> packet_of_frame_;
  std::shared_ptr<const PacketSource> source_;
  SoundSpan sound_;
  /// The halves of fingerprint(), which are zero until it is first asked for.
  mutable std::atomic<uint64_t> fingerprint_high_ = 0;
  mutable std::atomic<uint64_t> fingerprint_low_ = 0;
};

}  // namespace robospool
