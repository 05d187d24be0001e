#include "media/depth.h"

#include <algorithm>
#include <cmath>

#include "media/pixels.h"
#include "media/scaler.h"

namespace robospool {
namespace {

template <typename T, size_t kCodes>
void look_up(const Canvas& codes, const Canvas& to, const std::array<T, kCodes>& table) {
  for (int y = 0; y < to.height; ++y) {
    const auto* in = reinterpret_cast<const uint16_t*>(row_of(codes, nearest(y, codes.height, to.height)));
    auto* out = reinterpret_cast<T*>(row_of(to, y));
    for (int x = 0; x < to.width; ++x) {
      out[x] = table[in[codes.width == to.width ? x : nearest(x, codes.width, to.width)] % kCodes];
    }
  }
}

double warp(const DepthScale& scale, double metres) {
  return scale.logarithmic ? std::log(metres + scale.shift) : metres;
}

template <typename T>
void quantise(const Canvas& distances, double metres_per_unit, const DepthScale& scale, const Canvas& codes) {
  const double offset = warp(scale, scale.min);
  const double gain = kTopDepthCode / (warp(scale, scale.max) - offset);
  for (int y = 0; y < codes.height; ++y) {
    const auto* in = reinterpret_cast<const T*>(row_of(distances, y));
    auto* out = reinterpret_cast<uint16_t*>(row_of(codes, y));
    for (int x = 0; x < codes.width; ++x) {
      const double code = std::rint((warp(scale, in[x] * metres_per_unit) - offset) * gain);
      out[x] = code > 0 ? static_cast<uint16_t>(std::min<double>(code, kTopDepthCode)) : 0;  // NaN becomes 0.
    }
  }
}

}  // namespace

void encode_depth(const Canvas& distances, DType dtype, const DepthScale& scale, const Canvas& codes) {
  if (dtype == DType::UInt16) return quantise<uint16_t>(distances, 0.001, scale, codes);
  quantise<float>(distances, 1, scale, codes);
}

Canvas depth_codes(const AVFrame& picture) {
  const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(format_of(picture));
  if (format.comp[0].depth == 12 && format.comp[0].plane == 0) return canvas_of(picture);
  throw Error(ErrorKind::Unsupported, "a depth video must hold 12-bit codes, and this one is {}", format.name);
}

DepthTable::DepthTable(const DepthScale& scale) : scale_(scale) {
  const auto offset = static_cast<float>(warp(scale, scale.min));
  const auto step = static_cast<float>((warp(scale, scale.max) - warp(scale, scale.min)) / kTopDepthCode);
  if (!std::isfinite(offset) || !std::isfinite(step) || step <= 0) {
    throw Error(ErrorKind::Corrupt, "a depth range of {} to {} m with a shift of {} m has no meaning", scale.min,
                scale.max, scale.shift);
  }
  for (int code = 0; code <= kTopDepthCode; ++code) {
    // NumPy rounds each step to float32. Volatile keeps the compiler from fusing two.
    const volatile float rise = static_cast<float>(code) * step;
    const float warped = rise + offset;
    const float metres = scale.logarithmic ? std::exp(warped) - static_cast<float>(scale.shift) : warped;
    metres_[code] = std::clamp(metres, static_cast<float>(scale.min), static_cast<float>(scale.max));
    millimetres_[code] = static_cast<uint16_t>(std::clamp(std::rint(metres_[code] * 1000), 0.0F, 65535.0F));
  }
}

void DepthTable::decode(const Canvas& codes, const Canvas& to, const PictureShape& shape) const {
  if (shape.channels == 1 && shape.dtype == DType::UInt16) return look_up(codes, to, millimetres_);
  if (shape.channels == 1 && shape.dtype == DType::Float32) return look_up(codes, to, metres_);
  throw Error(ErrorKind::Corrupt, "a depth video is declared as {}", describe(shape))
      .classify("feature-shape-mismatch");
}

}  // namespace robospool
