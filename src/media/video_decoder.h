#pragma once

#include <cstdint>
#include <memory>

#include "media/ffmpeg.h"
#include "media/video.h"

namespace robospool {

/// One codec, and its place in the video that it read last.
class VideoDecoder {
 public:
  /// How much of this decoder a read could use, from least to most.
  enum class Fit { Nothing, Codec, Place };
  Fit fit(const Video& video, int64_t frame) const;
  /// Whether its last read of another video than this one promised more.
  bool is_reserved_against(const Video& video) const { return more_follow_ && video_.get() != &video; }

  /// The picture lasts until the next call. See FrameReader::read() for `more_follow`.
  const AVFrame& decode(const std::shared_ptr<const Video>& video, int64_t frame, bool more_follow);

 private:
  static constexpr int64_t kNone = -1;

  bool holds(const Video& video, int64_t frame) const;
  bool leads_to(const Video& video, int64_t frame) const;
  void open(const Video& video);
  bool is_idle() const;
  void flush();
  void restart(const std::shared_ptr<const Video>& video, int64_t key, bool was_idle = false);
  void reach(const std::shared_ptr<const Video>& video, int64_t target);
  void advance_to(int64_t target);
  void feed(int64_t target);
  bool precedes_start(int64_t position) const;

  Owned<AVCodecContext> codec_;
  Owned<AVPacket> packet_ = own(av_packet_alloc());
  Owned<AVFrame> picture_ = own(av_frame_alloc());
  std::shared_ptr<const Video> video_;
  int64_t start_ = kNone;  // The packet at which this run began.
  int64_t next_ = kNone;   // The packet to feed next; none once the codec is drained.
  int64_t shown_ = kNone;  // The frame in picture_; none after a failure.
  bool more_follow_ = false;
  bool owes_flush_ = false;  // Whether the run's first packet decides if the codec is flushed.
  // The run began at an H.264 recovery point (an open GOP). The codec is then told to forget pictures
  // that it never saw, which strict checking would call damage, and it may drop sound ones if drained.
  bool is_recovering_ = false;
};

}  // namespace robospool
