#include "media/transform.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace robospool {

Orientation Orientation::rotation(int degrees) {
  const int quarters = (degrees / 90 % 4 + 4) % 4;
  return {quarters % 2 == 1, quarters >= 2, quarters == 1 || quarters == 2};
}

Orientation Orientation::then(const Orientation& next) const {
  const bool vertical = next.transposes ? flips_horizontally : flips_vertically;
  const bool horizontal = next.transposes ? flips_vertically : flips_horizontally;
  return {transposes != next.transposes, vertical != next.flips_vertically, horizontal != next.flips_horizontally};
}

PictureSize size_after(const Transform& transform, PictureSize size) {
  if (const auto* crop = std::get_if<Crop>(&transform)) {
    const auto fits = [](int start, int length, int side) { return side < 0 || length <= side - start; };
    if (fits(crop->top, crop->size.height, size.height) && fits(crop->left, crop->size.width, size.width)) {
      return crop->size;
    }
    throw Error(ErrorKind::Usage, "the crop {},{},{}x{} reaches outside pictures of {}x{}", crop->top, crop->left,
                crop->size.height, crop->size.width, size.height, size.width)
        .advise("A crop is TOP,LEFT,HEIGHTxWIDTH, and comes before any flip, rotation or resizing.");
  }
  if (const auto* resize = std::get_if<Resize>(&transform)) return resize->size;
  const auto* orientation = std::get_if<Orientation>(&transform);
  return orientation != nullptr && orientation->transposes ? PictureSize{size.width, size.height} : size;
}

Crop fitted_area(PictureSize picture, PictureSize canvas) {
  const double scale =
      std::min(static_cast<double>(canvas.height) / picture.height, static_cast<double>(canvas.width) / picture.width);
  const auto side = [&](int length) { return std::max(1, static_cast<int>(std::lround(length * scale))); };
  const PictureSize size{side(picture.height), side(picture.width)};
  return {(canvas.height - size.height) / 2, (canvas.width - size.width) / 2, size};
}

}  // namespace robospool
