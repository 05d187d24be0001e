// This processor's kernels against the portable ones. Each buffer has its exact size, for the address sanitizer.

#include "media/pixel_kernels.h"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

namespace robospool {
namespace {

class Kernels : public ::testing::Test {
 protected:
  using Samples = std::vector<uint8_t>;
  static constexpr int kWidths[] = {2, 30, 32, 34, 64, 94, 226};

  /// A third of them are 0 or 255.
  Samples noise(int count) {
    Samples samples(count);
    for (uint8_t& sample : samples) sample = std::clamp(static_cast<int>(random_() % 384) - 64, 0, 255);
    return samples;
  }

  static void expect_alike(int size, const auto& work) {
    Samples portable(size, 7), fastest(size, 7);
    work(portable_kernels(), portable.data());
    work(pixel_kernels(), fastest.data());
    EXPECT_EQ(portable, fastest);
  }

  std::minstd_rand random_;
};

TEST_F(Kernels, FilterLinesAlike) {
  for (const int taps : {1, 2, 3, 4, 5, 6, 7, 13, LineFilter::kMostTaps}) {
    LineFilter filter{taps, {0, 1, 3}};
    for (size_t line = 0; line < filter.first.size(); ++line) {
      int left = LineFilter::kWeightSum;
      for (int tap = taps; tap > 0; --tap) {
        left -= filter.weights.emplace_back(tap == 1 ? left : random_() % (2 * left / tap + 1));
      }
    }
    for (const int width : kWidths) {
      const Samples in = noise((taps + 3) * width);
      expect_alike(2 * width + 5, [&](const PixelKernels& kernels, uint8_t* out) {
        kernels.filter_lines(filter, 1, 3, width, in.data(), width, out, width + 5);
      });
    }
  }
}

TEST_F(Kernels, TransposeAlike) {
  for (const int rows : {32, 96}) {
    const Samples in = noise(rows * 64);
    expect_alike(rows * 64,
                 [&](const PixelKernels& kernels, uint8_t* out) { kernels.transpose(in.data(), rows, 64, out); });
  }
}

TEST_F(Kernels, ColourAndSplitAlike) {
  const ColourMatrix bt2020{16, 9539, 13752, -1535, -5328, 17545};
  for (const int width : kWidths) {
    const Samples y = noise(width), u = noise(width), v = noise(width), rgb = noise(3 * width);
    const Samples half_u = noise(width / 2), half_v = noise(width / 2);
    for (const int plane_bytes : {0, width}) {
      expect_alike(3 * width, [&](const PixelKernels& kernels, uint8_t* out) {
        kernels.colour_444(bt2020, {y.data(), u.data(), v.data(), width}, {out, plane_bytes});
      });
      expect_alike(3 * width, [&](const PixelKernels& kernels, uint8_t* out) {
        kernels.colour_444_down(bt2020, {y.data(), u.data(), v.data(), width}, {out, plane_bytes});
      });
      expect_alike(3 * width, [&](const PixelKernels& kernels, uint8_t* out) {
        kernels.colour_422(bt2020, {y.data(), half_u.data(), half_v.data(), width}, {out, plane_bytes});
      });
    }
    expect_alike(3 * width, [&](const PixelKernels& kernels, uint8_t* out) {
      kernels.split_rgb(rgb.data(), width, {out, width});
    });
  }
}

}  // namespace
}  // namespace robospool
