#include "viewer/painter.h"

#include <algorithm>
#include <cmath>

#include "media/pixel_histogram.h"
#include "statistics/statistics.h"

namespace robospool::viewer {
namespace {

constexpr int64_t kSampledFrames = 4;

Colour mapped(double share) {
  const double position = share * (kColourMap.size() - 1);
  const size_t below = std::min(static_cast<size_t>(position), kColourMap.size() - 2);
  Colour colour;
  for (size_t i = 0; i < colour.size(); ++i) {
    colour[i] = static_cast<uint8_t>(std::lerp(kColourMap[below][i], kColourMap[below + 1][i], position - below));
  }
  return colour;
}

/// The outermost quantiles, so that a few wild pixels do not flatten the rest.
ValueRange sample_range(const Clip& clip, bool is_depth) {
  PixelHistogram pixels = sample_pixels(clip, kSampledFrames);
  if (pixels.channels.empty()) return {};
  if (is_depth) pixels.channels.front().erase(0);
  const Statistics statistics = statistics_of(pixels, 1);
  const ValueRange range{statistics.quantiles.front().front(), statistics.quantiles.back().front()};
  return std::isfinite(range.high - range.low) ? range : ValueRange();
}

}  // namespace

Painter::Painter(Clip clip, const Camera& camera) : clip_(std::move(clip)), is_depth_(camera.is_depth) {
  // Some datasets keep depth as colour video, already mapped.
  if (clip_.shape().channels >= 3) is_depth_ = false;
}

const ValueRange& Painter::range() {
  if (!range_) range_ = sample_range(clip_, is_depth_);
  return *range_;
}

Raster Painter::paint(int64_t step) { return paint(step, shape_of_frame(clip_, step), /*more_follow=*/true); }

Raster Painter::paint_within(int64_t step, int height, int width) {
  PictureShape shape = shape_of_frame(clip_, step);
  const double scale = std::min(1.0 * height / std::max(shape.height, 1), 1.0 * width / std::max(shape.width, 1));
  shape.height = std::max<int>(1, std::lround(shape.height * scale));
  shape.width = std::max<int>(1, std::lround(shape.width * scale));
  return paint(step, shape, /*more_follow=*/false);
}

Raster Painter::paint(int64_t step, const PictureShape& shape, bool more_follow) {
  Raster raster(shape.height, shape.width);
  if (is_plain() && shape.channels == 3) {
    reader_.read(clip_, step, {raster.pixels(), shape.height, shape.width}, more_follow);
  } else if (shape.dtype == DType::UInt8) {
    paint_values<uint8_t>(step, shape.channels, raster, more_follow);
  } else if (shape.dtype == DType::UInt16) {
    paint_values<uint16_t>(step, shape.channels, raster, more_follow);
  } else if (shape.dtype == DType::Float32) {
    paint_values<float>(step, shape.channels, raster, more_follow);
  } else {
    throw Error(ErrorKind::Unsupported, "pictures of {} cannot be shown", to_string(shape.dtype));
  }
  return raster;
}

template <typename Value>
void Painter::paint_values(int64_t step, int channels, Raster& raster, bool more_follow) {
  const size_t count = static_cast<size_t>(raster.height()) * raster.width();
  std::vector<Value> values(count * channels);
  reader_.read(clip_, step, {values.data(), raster.height(), raster.width()}, more_follow);

  const auto [low, high] = is_plain() ? ValueRange{0, UINT8_MAX} : range();
  const double scale = high > low ? UINT8_MAX / (high - low) : 0;
  const auto level = [&, low = low](double value) {
    return static_cast<uint8_t>(std::isfinite(value) ? std::clamp<double>((value - low) * scale, 0, UINT8_MAX) : 0);
  };
  std::array<Colour, UINT8_MAX + 1> palette;
  for (int i = 0; i <= UINT8_MAX; ++i) {
    const auto grey = static_cast<uint8_t>(i);
    palette[i] = uses_colour_map() ? mapped(1.0 * i / UINT8_MAX) : Colour{grey, grey, grey};
  }
  for (size_t i = 0; i < count; ++i) {
    const Value* pixel = &values[i * channels];
    if (channels >= 3) {
      raster.pixels()[i] = {level(pixel[0]), level(pixel[1]), level(pixel[2])};
    } else if (std::isfinite(pixel[0]) && !(is_depth_ && pixel[0] == 0)) {
      raster.pixels()[i] = palette[level(pixel[0])];
    }
  }
}

}  // namespace robospool::viewer
