#pragma once

#include <variant>

namespace robospool {

/// A side is -1 where it varies or is unknown.
struct PictureSize {
  int height = 0;
  int width = 0;

  bool operator==(const PictureSize&) const = default;
};

struct Crop {
  int top = 0;
  int left = 0;
  PictureSize size;
};

/// One of the eight ways to flip and turn a picture: it is transposed first, and then flipped.
struct Orientation {
  bool transposes = false;
  bool flips_vertically = false;
  bool flips_horizontally = false;

  /// Clockwise, by a multiple of 90 degrees.
  static Orientation rotation(int degrees);
  /// This, followed by `next`.
  Orientation then(const Orientation& next) const;
  bool is_identity() const { return *this == Orientation(); }
  bool operator==(const Orientation&) const = default;
};

struct Resize {
  PictureSize size;
  /// Keeps the aspect ratio, and centres the picture between borders of zeros.
  bool pads = false;
  /// Takes the nearest pixel, since a blend of two labels or distances is neither. Samples wider than a byte always do.
  bool nearest = false;
};

/// Exchanges red and blue.
struct SwapChannels {};

/// A change that is made to pictures as they are decoded.
using Transform = std::variant<Crop, Orientation, Resize, SwapChannels>;

/// Throws Usage for a crop that reaches outside the picture.
PictureSize size_after(const Transform& transform, PictureSize size);

/// Where a padded resize puts the picture: the largest centred area of `canvas` with its aspect ratio.
Crop fitted_area(PictureSize picture, PictureSize canvas);

}  // namespace robospool
