#pragma once

// The inner loops of resizing and colouring 8-bit pictures. They use integers alone, and every set of them gives the
// same bytes. None reads or writes outside the rows that it is given.

#include <cstdint>
#include <vector>

namespace robospool {

/// The samples that the kernels treat at once. Shorter rows are slower.
constexpr int kKernelBlock = 32;

/// Each new line is a weighted mean of `taps` neighbouring lines.
struct LineFilter {
  /// Each product loses up to 1/256 of a level, so more taps than this could change a flat picture.
  static constexpr int kMostTaps = 128;
  static constexpr int kWeightSum = 65535;

  int taps = 0;
  /// For each new line, the first of its old lines, and `taps` weights.
  std::vector<int> first;
  std::vector<uint16_t> weights;

  /// Half a level, and what the products lose on average.
  uint16_t rounding() const { return static_cast<uint16_t>(128 + taps / 2); }
};

/// From YUV to RGB. The factors have 13 bits after the point.
struct ColourMatrix {
  int16_t black;
  int16_t luma;
  int16_t red_v;
  int16_t green_u;
  int16_t green_v;
  int16_t blue_u;
};

struct YuvRow {
  const uint8_t* y;
  const uint8_t* u;
  const uint8_t* v;
  int width;
};

/// Interleaved if `plane_bytes` is 0. Otherwise green lies that far after red, and blue after green.
struct RgbRow {
  uint8_t* samples;
  int64_t plane_bytes;
};

struct PixelKernels {
  /// Makes the new lines begin..end-1, of `width` samples each. The first goes to `out`.
  void (*filter_lines)(const LineFilter& filter, int begin, int end, int width, const uint8_t* in, int64_t in_stride,
                       uint8_t* out, int64_t out_stride);
  /// Both have rows without gaps, and both sides are multiples of kKernelBlock.
  void (*transpose)(const uint8_t* in, int rows, int columns, uint8_t* out);
  /// With a U and a V for each pixel, rounded to the nearest level.
  void (*colour_444)(const ColourMatrix& matrix, const YuvRow& in, const RgbRow& out);
  /// With a U and a V for each two pixels of an even width. It rounds each product down, as swscale does on x86, which
  /// gives the pixels that PyAV and torchcodec give there.
  void (*colour_422)(const ColourMatrix& matrix, const YuvRow& in, const RgbRow& out);
  /// With a U and a V for each pixel, rounded as by colour_422.
  void (*colour_444_down)(const ColourMatrix& matrix, const YuvRow& in, const RgbRow& out);
  /// From interleaved pixels to planes.
  void (*split_rgb)(const uint8_t* in, int width, const RgbRow& out);
};

/// In plain C++. They define the results.
const PixelKernels& portable_kernels();
/// The fastest that this processor runs.
const PixelKernels& pixel_kernels();

}  // namespace robospool
