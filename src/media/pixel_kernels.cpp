#include "media/pixel_kernels.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

namespace robospool {
namespace portable {
namespace {

/// Calls `work(x, count)` along a row. For whole blocks `count` is a constant, which compilers need to vectorise at
/// -O2.
template <typename Work>
void for_blocks(int width, const Work& work) {
  int x = 0;
  for (; x + kKernelBlock <= width; x += kKernelBlock) work(x, std::integral_constant<int, kKernelBlock>());
  if (x < width) work(x, width - x);
}

void filter_lines(const LineFilter& filter, int begin, int end, int width, const uint8_t* in, int64_t in_stride,
                  uint8_t* out, int64_t out_stride) {
  for (int line = begin; line < end; ++line, out += out_stride) {
    for_blocks(width, [&](int x, auto count) {
      std::array<uint16_t, kKernelBlock> sums;
      sums.fill(filter.rounding());
      for (int tap = 0; tap < filter.taps; ++tap) {
        const uint8_t* samples = in + (filter.first[line] + tap) * in_stride + x;
        const uint16_t weight = filter.weights[line * filter.taps + tap];
        for (int i = 0; i < count; ++i) sums[i] += uint32_t{static_cast<uint16_t>(samples[i] << 8)} * weight >> 16;
      }
      uint8_t* levels = out + x;
      for (int i = 0; i < count; ++i) levels[i] = sums[i] >> 8;
    });
  }
}

void transpose(const uint8_t* in, int rows, int columns, uint8_t* out) {
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x) out[x * rows + y] = in[y * columns + x];
  }
}

/// The sums have kFraction bits after the point. A U and a V serve kShared pixels.
template <int kFraction, int kShared>
void colour(const ColourMatrix& matrix, const YuvRow& in, const RgbRow& out) {
  const auto product = [](int sample, int16_t factor) {
    return static_cast<int16_t>(static_cast<int16_t>(sample * (8 << kFraction)) * factor >> 16);
  };
  const auto level = [](int sum) { return std::clamp<int16_t>(static_cast<int16_t>(sum) >> kFraction, 0, 255); };
  constexpr int kRounding = kFraction == 0 ? 0 : (1 << kFraction) / 2 + 1;
  for_blocks(in.width, [&](int x, auto count) {
    std::array<uint8_t, kKernelBlock> u, v;
    for (int i = 0; i < count; ++i) {
      u[i] = in.u[(x + i) / kShared];
      v[i] = in.v[(x + i) / kShared];
    }
    std::array<std::array<uint8_t, kKernelBlock>, 3> rgb;
    for (int i = 0; i < count; ++i) {
      const int luma = product(in.y[int64_t{x} + i] - matrix.black, matrix.luma) + kRounding;
      rgb[0][i] = level(luma + product(v[i] - 128, matrix.red_v));
      rgb[1][i] = level(luma + product(u[i] - 128, matrix.green_u) + product(v[i] - 128, matrix.green_v));
      rgb[2][i] = level(luma + product(u[i] - 128, matrix.blue_u));
    }
    for (int channel = 0; channel < 3; ++channel) {
      if (out.plane_bytes != 0) {
        std::memcpy(out.samples + channel * out.plane_bytes + x, rgb[channel].data(), count);
        continue;
      }
      uint8_t* samples = out.samples + 3 * x + channel;
      for (int i = 0; i < count; ++i) samples[3 * i] = rgb[channel][i];
    }
  });
}

void split_rgb(const uint8_t* in, int width, const RgbRow& out) {
  for_blocks(width, [&](int x, auto count) {
    std::array<std::array<uint8_t, kKernelBlock>, 3> rgb;
    const uint8_t* pixels = in + 3 * x;
    for (int64_t i = 0; i < count; ++i) {
      rgb[0][i] = pixels[3 * i];
      rgb[1][i] = pixels[3 * i + 1];
      rgb[2][i] = pixels[3 * i + 2];
    }
    for (int channel = 0; channel < 3; ++channel) {
      std::memcpy(out.samples + channel * out.plane_bytes + x, rgb[channel].data(), count);
    }
  });
}

}  // namespace
}  // namespace portable

const PixelKernels& portable_kernels() {
  static constexpr PixelKernels kKernels{portable::filter_lines, portable::transpose,    portable::colour<4, 1>,
                                         portable::colour<0, 2>, portable::colour<0, 1>, portable::split_rgb};
  return kKernels;
}

#ifndef __x86_64__
const PixelKernels& pixel_kernels() { return portable_kernels(); }
#endif

}  // namespace robospool
