#include "loader/sample_draws.h"

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "loader/permutation.h"

namespace robospool {
namespace {

/// Draws under one key differ by this. The numbers decide what a seed gives, so new ones go at the end.
enum class Drawn { Candidate, Goal, Area, Aspect, Top, Left, Brightness, BrightnessShift, Contrast, Saturation, Hue };

uint64_t drawn_bits(uint64_t seed, uint64_t key, Drawn what) {
  return mixed(mixed(~seed, key), static_cast<uint64_t>(what));
}

double drawn_between(const Augmentation::Limits& limits, const Field& camera, uint64_t seed, Drawn what) {
  const double share = static_cast<double>(drawn_bits(seed, camera.augment_key, what) >> 11) * 0x1p-53;
  return limits.first + share * (limits.second - limits.first);
}

}  // namespace

uint64_t draw_key(std::string_view name) { return digest_of(name).low; }

const Field::Origin& drawn_origin(const Field& field, size_t source, uint64_t seed) {
  const std::vector<Field::Origin>& origins = field.origins[source];
  return origins[origins.size() == 1 ? 0 : drawn_bits(seed, field.choice_key, Drawn::Candidate) % origins.size()];
}

int64_t drawn_goal(const GoalOptions& goal, int64_t step, int64_t length, uint64_t seed) {
  if (goal.is_last || goal.min_offset >= length - step) return length - 1;
  const int64_t first = step + goal.min_offset;
  return first + static_cast<int64_t>(drawn_bits(seed, 0, Drawn::Goal) % static_cast<uint64_t>(length - first));
}

Crop drawn_crop(const Field& camera, uint64_t seed) {
  const PictureShape& shape = camera.picture;
  const PictureSize size = camera.treatment.crop.value_or(PictureSize{shape.height, shape.width});
  const auto offset = [&](int spare, uint32_t bits) {
    return camera.treatment.crop_centre ? spare / 2 : static_cast<int>(bits % (spare + 1));
  };
  const uint64_t bits = mixed(seed, camera.crop_key);
  return {offset(shape.height - size.height, bits >> 32), offset(shape.width - size.width, bits), size};
}

PictureRegion drawn_region(const Field& camera, uint64_t seed) {
  const Augmentation& augment = camera.treatment.augment;
  const auto [narrowest, widest] = augment.crop_aspect;
  const double area = drawn_between(augment.crop_area, camera, seed, Drawn::Area);
  const double aspect = std::exp(drawn_between({std::log(narrowest), std::log(widest)}, camera, seed, Drawn::Aspect));
  const double height = std::min(std::sqrt(area / aspect), 1.0);
  const double width = std::min(std::sqrt(area * aspect), 1.0);
  return {drawn_between({0, 1 - height}, camera, seed, Drawn::Top),
          drawn_between({0, 1 - width}, camera, seed, Drawn::Left), height, width};
}

ColourChange drawn_colours(const Field& camera, uint64_t seed) {
  const Augmentation& augment = camera.treatment.augment;
  return {drawn_between(augment.brightness, camera, seed, Drawn::Brightness),
          drawn_between(augment.brightness_shift, camera, seed, Drawn::BrightnessShift),
          drawn_between(augment.contrast, camera, seed, Drawn::Contrast),
          drawn_between(augment.saturation, camera, seed, Drawn::Saturation),
          drawn_between(augment.hue, camera, seed, Drawn::Hue)};
}

}  // namespace robospool
