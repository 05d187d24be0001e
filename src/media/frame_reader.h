#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "media/clip.h"

namespace robospool {

/// The shape of one decoded frame. It reads the picture's header where the clip's own shape is not fixed.
PictureShape shape_of_frame(const Clip& clip, int64_t frame);

/// Where a decoded picture goes: rows of interleaved pixels with the clip's channels and dtype. The picture is
/// stretched to this size. Nothing outside the rows is touched, and they need no alignment beyond their dtype's.
struct Canvas {
  void* pixels;
  int height;
  int width;
  int64_t row_bytes = 0;  // 0 for rows that follow each other without a gap.
  bool nearest = false;   // Whether stretching takes the nearest pixel, as in Resize.
  /// If it is not 0, the channels are not interleaved: the rows hold the first, and each other lies this much further.
  /// Only FrameReader and the functions that say so take such a canvas.
  int64_t plane_bytes = 0;
};

/// Decodes frames of any clips, keeping its decoders and scalers open between calls. For one thread at a time.
/// Reading a video's frames in order decodes each packet once; a jump decodes from the key frame before, and no further
/// than it must. Errors name the clip's place and the step.
class FrameReader {
 public:
  /// `max_decoders` bounds the video decoders kept open.
  explicit FrameReader(int max_decoders = 4);
  ~FrameReader();
  FrameReader(FrameReader&&) noexcept;

  /// `more_follow` promises that later frames of the same video will be read next, so its decoder keeps its place.
  void read(const Clip& clip, int64_t frame, const Canvas& canvas, bool more_follow = true);
  /// At the frame's own size, into new memory.
  Bytes read(const Clip& clip, int64_t frame);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace robospool
