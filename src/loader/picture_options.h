#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "media/transform.h"

namespace robospool {

/// The limits of a random resized crop and of colour jitter. A value is drawn uniformly from each pair.
struct Augmentation {
  using Limits = std::pair<double, double>;

  /// The share of the picture that is stretched to its whole size.
  Limits crop_area{1, 1};
  /// The crop's width over its height, as a multiple of the picture's own. Its logarithm is what is uniform.
  Limits crop_aspect{1, 1};
  /// As in ColourChange.
  Limits brightness{1, 1};
  Limits brightness_shift{0, 0};
  Limits contrast{1, 1};
  Limits saturation{1, 1};
  Limits hue{0, 0};
  /// Whether all the cameras that it is for have the same draws.
  bool is_shared = false;

  bool zooms() const { return crop_area != Limits{1, 1} || crop_aspect != Limits{1, 1}; }
  bool jitters() const {
    const Limits one{1, 1};
    return brightness != one || contrast != one || saturation != one || brightness_shift != Limits() || hue != Limits();
  }
};

/// Globs with their values. A camera has the value of the first that matches it.
template <typename Value>
using ByCamera = std::vector<std::pair<std::string, Value>>;

/// What is done to the cameras, in this order.
struct PictureOptions {
  ByCamera<std::optional<PictureSize>> resize;
  /// Whether resizing keeps the aspect, centring the picture on zeros.
  ByCamera<bool> pad;
  ByCamera<std::optional<PictureSize>> crop;
  /// Otherwise the crop's place is drawn for each sample.
  ByCamera<bool> crop_centre;
  ByCamera<Augmentation> augment;
  bool channels_first = false;
};

/// What PictureOptions come to for one camera.
struct PictureTreatment {
  std::optional<PictureSize> resize;
  bool pad = false;
  std::optional<PictureSize> crop;
  bool crop_centre = false;
  Augmentation augment;
  /// The glob that gave it `augment`.
  std::string augment_glob;
  bool channels_first = false;
};

/// For each camera, given as its name in the batch and then its stored names. Throws Usage for a size that no picture
/// can have, and for a glob that would do nothing.
std::vector<PictureTreatment> treatments_of(const PictureOptions& options,
                                            const std::vector<std::vector<std::string>>& cameras);

}  // namespace robospool
