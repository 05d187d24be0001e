#pragma once

// Plain work on interleaved pixels.

#include <cstdint>
#include <string>

#include "media/frame_reader.h"

namespace robospool {

/// Throws unless a picture of this size is within our limits.
void check_picture_size(int64_t height, int64_t width);

/// "480x640x3 uint8"
std::string describe(const PictureShape& shape);

/// Throws Corrupt if a picture has another size than the one declared.
void require_declared_size(const PictureShape& declared, int height, int width);

/// The same for a frame as it comes from the clip's video decoder, before the video's own rotation.
void require_declared_size(const Clip& clip, int coded_height, int coded_width);

/// Runs `work`, adding the clip's place and the step to any Error that leaves it.
template <typename Work>
decltype(auto) within_frame(const Clip& clip, int64_t frame, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    error.at(clip.place()).at({.step = frame});
    throw;
  }
}

/// The Error for a picture file that is damaged.
Error damaged_still(Coding coding, std::string_view why);

/// The only dtypes that a picture's samples may have.
inline bool is_sample_type(DType dtype) {
  return dtype == DType::UInt8 || dtype == DType::UInt16 || dtype == DType::Float32;
}

inline int pixel_bytes(const PictureShape& shape) { return shape.channels * byte_width(shape.dtype); }

/// The functions here need a Canvas whose row_bytes is filled in.
inline uint8_t* row_of(const Canvas& canvas, int y) {
  return static_cast<uint8_t*>(canvas.pixels) + y * canvas.row_bytes;
}

/// Rows without gaps. Whether they may be written is the caller's knowledge.
inline Canvas packed_canvas(const void* pixels, const PictureShape& shape) {
  return {const_cast<void*>(pixels), shape.height, shape.width, int64_t{shape.width} * pixel_bytes(shape)};
}

/// One channel after the other, without gaps.
inline Canvas planar_canvas(void* pixels, const PictureShape& shape) {
  const int64_t row_bytes = int64_t{shape.width} * byte_width(shape.dtype);
  return {pixels, shape.height, shape.width, row_bytes, false, shape.height * row_bytes};
}

/// The source pixel under the centre of pixel `i`.
inline int nearest(int i, int from_size, int to_size) { return (2 * i + 1) * from_size / (2 * to_size); }

/// Pixels seen through any number of crops, flips and turns, none of which moves a byte.
struct PixelView {
  const uint8_t* origin;
  PictureSize size;
  /// Bytes from a pixel to the one below it, and to the one on its right.
  int64_t down;
  int64_t right;

  static PixelView of(const Canvas& canvas, int pixel_bytes);
  PixelView cropped(const Crop& crop) const;
  PixelView oriented(const Orientation& orientation) const;
};

/// Takes the nearest pixel where the sizes differ.
void copy_pixels(const PixelView& from, const Canvas& to, int pixel_bytes);
inline void copy_pixels(const Canvas& from, const Canvas& to, int pixel_bytes) {
  copy_pixels(PixelView::of(from, pixel_bytes), to, pixel_bytes);
}

/// From interleaved pixels of this kind to the planes of a canvas of the same size.
void split_channels(const Canvas& from, const PictureShape& shape, const Canvas& to);

/// For a canvas of planes, `pixel_bytes` is the size of one sample.
inline Canvas area_of(const Canvas& whole, const Crop& area, int pixel_bytes) {
  return {row_of(whole, area.top) + int64_t{area.left} * pixel_bytes,
          area.size.height,
          area.size.width,
          whole.row_bytes,
          false,
          whole.plane_bytes};
}

/// Whether the stored pictures need nothing but, at most, a bilinear stretch, which a decoder's scaler does on its way.
bool is_only_stretched(const Clip& clip);

/// To other channels or another dtype, at the same size. Throws Corrupt where that has no meaning.
void convert_pixels(const Canvas& from, const PictureShape& from_shape, const Canvas& to, const PictureShape& to_shape);

void swap_red_and_blue(const Canvas& canvas, const PictureShape& shape);

}  // namespace robospool
