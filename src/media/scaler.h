#pragma once

#include <vector>

#include "media/ffmpeg.h"
#include "media/frame_reader.h"

namespace robospool {

/// FFmpeg's name for interleaved pixels of this kind, or none.
AVPixelFormat interleaved_format(const PictureShape& shape);

/// The first plane of a frame.
inline Canvas canvas_of(const AVFrame& frame) { return {frame.data[0], frame.height, frame.width, frame.linesize[0]}; }

/// Untagged pictures are BT.601 in limited range, as every reader of these datasets takes them.
bool is_bt601(const AVFrame& frame);
bool is_full_range(const AVFrame& frame);

/// swscale, for the encoders' planes and for what Resampler does not take. It converts colour and size in one bilinear
/// pass, and keeps the few set-ups that it used last.
class Scaler {
 public:
  /// The canvas needs its row_bytes.
  void scale(const AVFrame& from, const Canvas& to, AVPixelFormat format);
  /// `to` comes from reserve_frame(), and has its range set. YUV keeps its matrix; RGB becomes BT.601.
  void scale(const AVFrame& from, AVFrame& to);

 private:
  struct Side {
    AVPixelFormat format;
    int height;
    int width;
    bool full_range;
    bool operator==(const Side&) const = default;
  };
  struct Job {
    Side from;
    Side to;
    AVColorSpace matrix;
    bool operator==(const Job&) const = default;
  };
  struct SetUp {
    Job job;
    Owned<SwsContext> context;
  };

  static Owned<SwsContext> set_up(const Job& job);
  void run(const AVFrame& from, const Side& to, uint8_t* const* planes, const int* row_bytes);

  std::vector<SetUp> recent_;
  Owned<AVFrame> padded_ = own(av_frame_alloc());
};

}  // namespace robospool
