#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "media/ffmpeg.h"
#include "media/frame_reader.h"
#include "media/pixel_kernels.h"

namespace robospool {

/// Resizes 8-bit pictures with Pillow's antialiased bilinear filter, and colours YUV planes once they have their new
/// size. It gives the same bytes on every processor. What it does not take is left to Scaler. Canvases need their
/// row_bytes.
class Resampler {
 public:
  /// Whether the change of size is within the filter's reach.
  static bool takes(PictureSize from, PictureSize to);
  /// Whether to_rgb() also knows the frame's samples.
  static bool takes(const AVFrame& from, PictureSize to);

  /// Interleaved pixels of any number of channels.
  void resize(const Canvas& from, int channels, const Canvas& to);
  /// A video's frame to three channels, interleaved or in planes. It is as bright at any size as at its own.
  void to_rgb(const AVFrame& from, const Canvas& to);
  /// The same for a JPEG of `size` that was decoded `reduction` times smaller, with its sides rounded up.
  void to_rgb(const AVFrame& from, PictureSize size, int reduction, const Canvas& to);

 private:
  /// One plane on its way to the new size.
  struct Plane {
    Canvas samples;
    int channels;
    const LineFilter* down;
    const LineFilter* across;
  };

  const LineFilter& filter_for(int pixels, int pixels_per_sample, int new_pixels);
  void limit_filters();
  void resize_and_colour(const AVFrame& from, PictureSize size, int reduction, const Canvas& to, bool rounds_down);
  const uint8_t* resize_strip(const Plane& plane, int top, int bottom, std::vector<uint8_t>& memory);

  const PixelKernels& kernels_ = pixel_kernels();
  std::map<std::array<int, 3>, LineFilter> filters_;
  std::array<std::vector<uint8_t>, 2> scratch_;
  std::array<std::vector<uint8_t>, 3> strips_;
};

}  // namespace robospool
