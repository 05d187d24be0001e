// The kernels of pixel_kernels.cpp for AVX2. A row's last block overlaps the one before it, and rows shorter than a
// block are left to the portable kernels.

#ifdef __x86_64__

#include <algorithm>
#include <array>

#include <immintrin.h>

#include "media/pixel_kernels.h"

namespace robospool {
namespace avx2 {
namespace {

using Vector = __m256i;

[[gnu::target("avx2")]] inline Vector load(const void* from) {
  return _mm256_loadu_si256(static_cast<const Vector*>(from));
}
[[gnu::target("avx2")]] inline void store(void* to, Vector value) {
  _mm256_storeu_si256(static_cast<Vector*>(to), value);
}
[[gnu::target("avx2")]] inline Vector load_halves(const void* low, const void* high) {
  return _mm256_loadu2_m128i(static_cast<const __m128i*>(high), static_cast<const __m128i*>(low));
}

/// kTaps is the filter's number of taps, or 0 for any.
template <int kTaps>
[[gnu::target("avx2")]] void filter_lines_of(const LineFilter& filter, int begin, int end, int width, const uint8_t* in,
                                             int64_t in_stride, uint8_t* out, int64_t out_stride) {
  const int taps = kTaps == 0 ? filter.taps : kTaps;
  const Vector rounding = _mm256_set1_epi16(static_cast<int16_t>(filter.rounding()));
  const Vector zero = _mm256_setzero_si256();
  const int* const first = filter.first.data();
  const uint16_t* line_weights = &filter.weights[begin * taps];
  for (int line = begin; line < end; ++line, out += out_stride, line_weights += taps) {
    Vector weights[kTaps == 0 ? LineFilter::kMostTaps : kTaps];
#pragma GCC unroll 6
    for (int tap = 0; tap < taps; ++tap) weights[tap] = _mm256_set1_epi16(static_cast<int16_t>(line_weights[tap]));
    const uint8_t* const top = in + first[line] * in_stride;
    for (int64_t x = 0, last = width - kKernelBlock;; x = std::min(x + kKernelBlock, last)) {
      Vector low = rounding;
      Vector high = rounding;
#pragma GCC unroll 6
      for (int tap = 0; tap < taps; ++tap) {
        const Vector samples = load(top + tap * in_stride + x);
        low = _mm256_add_epi16(low, _mm256_mulhi_epu16(_mm256_unpacklo_epi8(zero, samples), weights[tap]));
        high = _mm256_add_epi16(high, _mm256_mulhi_epu16(_mm256_unpackhi_epi8(zero, samples), weights[tap]));
      }
      store(out + x, _mm256_packus_epi16(_mm256_srli_epi16(low, 8), _mm256_srli_epi16(high, 8)));
      if (x == last) break;
    }
  }
}

void filter_lines(const LineFilter& filter, int begin, int end, int width, const uint8_t* in, int64_t in_stride,
                  uint8_t* out, int64_t out_stride) {
  constexpr std::array kByTaps{filter_lines_of<0>, filter_lines_of<1>, filter_lines_of<2>, filter_lines_of<3>,
                               filter_lines_of<4>, filter_lines_of<5>, filter_lines_of<6>};
  const auto kernel = width < kKernelBlock ? portable_kernels().filter_lines
                                           : kByTaps[filter.taps < std::ssize(kByTaps) ? filter.taps : 0];
  kernel(filter, begin, end, width, in, in_stride, out, out_stride);
}

/// Each half of the vectors holds a square of 16 by 16. Interleaving its upper rows with its lower rows four times
/// transposes it. The first time parts the left columns from the right, so that the rest fits the registers.
[[gnu::target("avx2")]] void transpose(const uint8_t* in, int rows, int columns, uint8_t* out) {
  const int64_t down = columns;
  for (int64_t y = 0; y < rows; y += 32) {
    for (int64_t x = 0; x < columns; x += 16) {
      Vector sides[2][8];
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) {
        const uint8_t* row = in + (y + i) * down + x;
        const Vector upper = load_halves(row, row + 16 * down);
        const Vector lower = load_halves(row + 8 * down, row + 24 * down);
        sides[0][i] = _mm256_unpacklo_epi8(upper, lower);
        sides[1][i] = _mm256_unpackhi_epi8(upper, lower);
      }
#pragma GCC unroll 2
      for (int side = 0; side < 2; ++side) {
        Vector* lines = sides[side];
#pragma GCC unroll 3
        for (int round = 0; round < 3; ++round) {
          Vector mixed[8];
#pragma GCC unroll 4
          for (int i = 0; i < 4; ++i) {
            mixed[2 * i] = _mm256_unpacklo_epi8(lines[i], lines[i + 4]);
            mixed[2 * i + 1] = _mm256_unpackhi_epi8(lines[i], lines[i + 4]);
          }
#pragma GCC unroll 8
          for (int i = 0; i < 8; ++i) lines[i] = mixed[i];
        }
#pragma GCC unroll 8
        for (int i = 0; i < 8; ++i) store(out + (x + 8 * side + i) * rows + y, lines[i]);
      }
    }
  }
}

/// 16 pixels are three runs of 16 bytes, whether interleaved or in planes. These are the byte shuffles that take each
/// run of one form to its places in each run of the other, by [to][from].
using Shuffles = std::array<std::array<std::array<int8_t, 32>, 3>, 3>;

constexpr Shuffles shuffles_for(bool interleaves) {
  Shuffles shuffles{};
  for (int to = 0; to < 48; ++to) {
    const int from = interleaves ? to % 3 * 16 + to / 3 : to % 16 * 3 + to / 16;
    for (int run = 0; run < 3; ++run) {
      auto& shuffle = shuffles[to / 16][run];
      shuffle[to % 16] = shuffle[to % 16 + 16] = static_cast<int8_t>(from / 16 == run ? from % 16 : -1);
    }
  }
  return shuffles;
}

constexpr Shuffles kInterleave = shuffles_for(true);
constexpr Shuffles kSplit = shuffles_for(false);

[[gnu::target("avx2")]] inline Vector shuffled(const Vector (&runs)[3], const Shuffles::value_type& shuffles) {
  return _mm256_shuffle_epi8(runs[0], load(shuffles[0].data())) |
         _mm256_shuffle_epi8(runs[1], load(shuffles[1].data())) |
         _mm256_shuffle_epi8(runs[2], load(shuffles[2].data()));
}

[[gnu::target("avx2")]] inline void store_pixels(const Vector (&rgb)[3], RgbRow out, int64_t x) {
  if (out.plane_bytes != 0) {
    store(out.samples + x, rgb[0]);
    store(out.samples + out.plane_bytes + x, rgb[1]);
    store(out.samples + 2 * out.plane_bytes + x, rgb[2]);
    return;
  }
  const Vector runs[] = {shuffled(rgb, kInterleave[0]), shuffled(rgb, kInterleave[1]), shuffled(rgb, kInterleave[2])};
  store(out.samples + 3 * x, _mm256_permute2x128_si256(runs[0], runs[1], 0x20));
  store(out.samples + 3 * x + 32, _mm256_blend_epi32(runs[2], runs[0], 0xF0));
  store(out.samples + 3 * x + 64, _mm256_permute2x128_si256(runs[1], runs[2], 0x31));
}

struct ColourFactors {
  [[gnu::target("avx2")]] explicit ColourFactors(const ColourMatrix& matrix)
      : black(_mm256_set1_epi16(matrix.black)),
        luma(_mm256_set1_epi16(matrix.luma)),
        red_v(_mm256_set1_epi16(matrix.red_v)),
        green_u(_mm256_set1_epi16(matrix.green_u)),
        green_v(_mm256_set1_epi16(matrix.green_v)),
        blue_u(_mm256_set1_epi16(matrix.blue_u)) {}

  Vector black, luma, red_v, green_u, green_v, blue_u;
};

/// The samples here are 16 bits wide, and the results have kFraction bits after the point.
template <int kFraction>
[[gnu::target("avx2")]] inline Vector luma_term(const ColourFactors& factors, Vector y) {
  return _mm256_mulhi_epi16(_mm256_slli_epi16(_mm256_sub_epi16(y, factors.black), 3 + kFraction), factors.luma);
}

template <int kFraction>
[[gnu::target("avx2")]] inline void chroma_terms(const ColourFactors& factors, Vector u, Vector v, Vector (&rgb)[3]) {
  u = _mm256_slli_epi16(_mm256_sub_epi16(u, _mm256_set1_epi16(128)), 3 + kFraction);
  v = _mm256_slli_epi16(_mm256_sub_epi16(v, _mm256_set1_epi16(128)), 3 + kFraction);
  rgb[0] = _mm256_mulhi_epi16(v, factors.red_v);
  rgb[1] = _mm256_add_epi16(_mm256_mulhi_epi16(u, factors.green_u), _mm256_mulhi_epi16(v, factors.green_v));
  rgb[2] = _mm256_mulhi_epi16(u, factors.blue_u);
}

template <int kFraction>
[[gnu::target("avx2")]] void colour_444(const ColourMatrix& matrix, const YuvRow& from, const RgbRow& to) {
  constexpr auto kPortable = kFraction == 0 ? &PixelKernels::colour_444_down : &PixelKernels::colour_444;
  if (from.width < kKernelBlock) return (portable_kernels().*kPortable)(matrix, from, to);
  const auto [in, out] = std::pair(from, to);  // Copies, which the stores cannot change.
  const ColourFactors factors(matrix);
  const Vector zero = _mm256_setzero_si256();
  const Vector rounding = _mm256_set1_epi16(kFraction == 0 ? 0 : (1 << kFraction) / 2 + 1);
  for (int64_t x = 0, last = in.width - kKernelBlock;; x = std::min(x + kKernelBlock, last)) {
    const Vector y = load(in.y + x), u = load(in.u + x), v = load(in.v + x);
    const Vector low_luma = _mm256_add_epi16(luma_term<kFraction>(factors, _mm256_unpacklo_epi8(y, zero)), rounding);
    const Vector high_luma = _mm256_add_epi16(luma_term<kFraction>(factors, _mm256_unpackhi_epi8(y, zero)), rounding);
    Vector low[3], high[3], rgb[3];
    chroma_terms<kFraction>(factors, _mm256_unpacklo_epi8(u, zero), _mm256_unpacklo_epi8(v, zero), low);
    chroma_terms<kFraction>(factors, _mm256_unpackhi_epi8(u, zero), _mm256_unpackhi_epi8(v, zero), high);
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      rgb[i] = _mm256_packus_epi16(_mm256_srai_epi16(_mm256_add_epi16(low_luma, low[i]), kFraction),
                                   _mm256_srai_epi16(_mm256_add_epi16(high_luma, high[i]), kFraction));
    }
    store_pixels(rgb, out, x);
    if (x == last) break;
  }
}

[[gnu::target("avx2")]] void colour_422(const ColourMatrix& matrix, const YuvRow& from, const RgbRow& to) {
  if (from.width < kKernelBlock) return portable_kernels().colour_422(matrix, from, to);
  const auto [in, out] = std::pair(from, to);
  const ColourFactors factors(matrix);
  const Vector zero = _mm256_setzero_si256();
  for (int64_t x = 0, last = in.width - kKernelBlock;; x = std::min(x + kKernelBlock, last)) {
    const Vector y = load(in.y + x);
    const Vector low_luma = luma_term<0>(factors, _mm256_unpacklo_epi8(y, zero));
    const Vector high_luma = luma_term<0>(factors, _mm256_unpackhi_epi8(y, zero));
    Vector chroma[3], rgb[3];
    chroma_terms<0>(factors, _mm256_cvtepu8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(in.u + x / 2))),
                    _mm256_cvtepu8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(in.v + x / 2))), chroma);
#pragma GCC unroll 3
    for (int i = 0; i < 3; ++i) {
      rgb[i] = _mm256_packus_epi16(_mm256_add_epi16(low_luma, _mm256_unpacklo_epi16(chroma[i], chroma[i])),
                                   _mm256_add_epi16(high_luma, _mm256_unpackhi_epi16(chroma[i], chroma[i])));
    }
    store_pixels(rgb, out, x);
    if (x == last) break;
  }
}

[[gnu::target("avx2")]] void split_rgb(const uint8_t* in, int width, const RgbRow& to) {
  if (width < kKernelBlock) return portable_kernels().split_rgb(in, width, to);
  const RgbRow out = to;
  for (int64_t x = 0, last = width - kKernelBlock;; x = std::min(x + kKernelBlock, last)) {
    const uint8_t* pixels = in + 3 * x;
    const Vector runs[] = {load_halves(pixels, pixels + 48), load_halves(pixels + 16, pixels + 64),
                           load_halves(pixels + 32, pixels + 80)};
    const Vector rgb[] = {shuffled(runs, kSplit[0]), shuffled(runs, kSplit[1]), shuffled(runs, kSplit[2])};
    store_pixels(rgb, out, x);
    if (x == last) break;
  }
}

}  // namespace
}  // namespace avx2

const PixelKernels& pixel_kernels() {
  static constexpr PixelKernels kKernels{avx2::filter_lines, avx2::transpose,     avx2::colour_444<4>,
                                         avx2::colour_422,   avx2::colour_444<0>, avx2::split_rgb};
  return __builtin_cpu_supports("avx2") ? kKernels : portable_kernels();
}

}  // namespace robospool

#endif
