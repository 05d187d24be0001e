#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "media/av1_turn.h"
#include "media/ffmpeg.h"
#include "media/recode.h"
#include "media/video.h"

namespace robospool {

/// Frames per second, exactly. Throws unless a video can have this rate.
AVRational frame_rate(double fps);

/// Codes pictures into a Video in memory, in closed groups of a fixed length. Equal settings give equal parameters.
class VideoEncoder {
 public:
  /// The format is YUV in limited range, or gray12 for depth codes, which are kept exactly.
  VideoEncoder(const EncoderSettings& settings, AVPixelFormat format, int height, int width);

  void add(const AVFrame& picture);
  std::shared_ptr<const Video> finish(SoundSpan sound = {});

 private:
  void send(const AVFrame* picture);

  Owned<AVCodecContext> codec_;
  std::optional<Av1Turn> av1_turn_;
  Owned<AVFrame> picture_ = own(av_frame_alloc());
  Owned<AVPacket> packet_ = own(av_packet_alloc());
  std::vector<Video::Packet> packets_;
  std::string content_;
  int64_t frames_ = 0;
};

/// A video of no frames.
std::shared_ptr<const Video> empty_video(const EncoderSettings& settings);

}  // namespace robospool
