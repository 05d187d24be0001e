#pragma once

// The changes to decoded pixels that augmentation is made of. Nothing here is random.

#include "media/frame_reader.h"

namespace robospool {

/// A rectangle within a picture, in fractions of the picture's sides. It need not lie on whole pixels.
struct PictureRegion {
  double top = 0;
  double left = 0;
  double height = 1;
  double width = 1;
};

/// Stretches a region of `from` to all of `to`, which has the same size. It is bilinear, unless `is_exact` or the
/// samples are wider than a byte. Both canvases need their row_bytes.
void zoom_pixels(const Canvas& from, const PictureRegion& region, const Canvas& to, const PictureShape& shape,
                 bool is_exact);

/// Made in this order on values from 0 to 1, which are clipped after each.
struct ColourChange {
  /// A factor, and then a term.
  double brightness = 1;
  double brightness_shift = 0;
  /// The factor of each channel's distance from its mean.
  double contrast = 1;
  /// The factor of S in HSV.
  double saturation = 1;
  /// Added to H in HSV, in turns from -0.5 to 0.5.
  double hue = 0;

  bool operator==(const ColourChange&) const = default;
};

/// Whether change_colours() takes such pictures: grey or RGB bytes, with or without alpha.
inline bool has_colour_samples(const PictureShape& shape) { return shape.dtype == DType::UInt8 && shape.channels <= 4; }

/// In place, on rows without gaps. Alpha stays as it is.
void change_colours(uint8_t* pixels, const PictureShape& shape, const ColourChange& change);

}  // namespace robospool
