#include "media/augment.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "media/pixels.h"

namespace robospool {
namespace {

/// Four floats fit a register on every processor, so the results are the same on all of one architecture.
constexpr int kLanes = 4;
using FloatLanes = float __attribute__((vector_size(kLanes * sizeof(float))));
using IntLanes = int32_t __attribute__((vector_size(kLanes * sizeof(int32_t))));
/// Loops over blocks of a known size are what compilers vectorise at -O2.
constexpr int kSampleBlock = 16;

/// The two pixels between which a new one lies, along one axis.
struct ZoomTap {
  int first;
  int second;
  /// That of the second.
  float weight;
};

std::vector<ZoomTap> zoom_taps(double start, double share, int size, bool blends) {
  std::vector<ZoomTap> taps(size);
  for (int i = 0; i < size; ++i) {
    const double centre = start * size + (i + 0.5) * share;
    const double place = std::clamp(blends ? centre - 0.5 : centre, 0.0, size - 1.0);
    const int first = static_cast<int>(place);
    taps[i] = {first, std::min(first + 1, size - 1), static_cast<float>(place - first)};
  }
  return taps;
}

void blend_rows(const uint8_t* __restrict upper, const uint8_t* __restrict lower, float weight, int count,
                float* __restrict out) {
  int done = 0;
  for (; done + kSampleBlock <= count; done += kSampleBlock) {
    for (int64_t i = 0; i < kSampleBlock; ++i) {
      out[done + i] = upper[done + i] + weight * (lower[done + i] - upper[done + i]);
    }
  }
  for (; done < count; ++done) out[done] = upper[done] + weight * (lower[done] - upper[done]);
}

/// A pixel's channels are the lanes. Both rows need room for a whole set of lanes after their last pixel.
void blend_columns(const float* in, const std::vector<ZoomTap>& taps, int channels, float* out) {
  for (const ZoomTap& tap : taps) {
    FloatLanes left;
    FloatLanes right;
    std::memcpy(&left, in + tap.first * channels, sizeof(left));
    std::memcpy(&right, in + tap.second * channels, sizeof(right));
    const FloatLanes pixel = left + tap.weight * (right - left);
    std::memcpy(out, &pixel, sizeof(pixel));
    out += channels;
  }
}

/// For a level from 0 to 255.
uint8_t nearest_level(float level) {
  return static_cast<uint8_t>(static_cast<int>(level + 0.5F));  // NOLINT(bugprone-incorrect-roundings)
}

void round_row(const float* __restrict in, int count, uint8_t* __restrict out) {
  int done = 0;
  for (; done + kSampleBlock <= count; done += kSampleBlock) {
    for (int64_t i = 0; i < kSampleBlock; ++i) out[done + i] = nearest_level(in[done + i]);
  }
  for (; done < count; ++done) out[done] = nearest_level(in[done]);
}

/// What each byte of one channel becomes.
using LevelTable = std::array<float, 256>;

/// Brightness and contrast, which treat each channel alone.
LevelTable level_table(const uint8_t* samples, int64_t count, int channels, const ColourChange& change) {
  LevelTable table;
  for (int level = 0; level < std::ssize(table); ++level) {
    const double brighter = std::min(level * change.brightness, 255.0) + 255 * change.brightness_shift;
    table[level] = static_cast<float>(std::clamp(brighter, 0.0, 255.0));
  }
  if (change.contrast == 1) return table;
  std::array<uint32_t, 256> histogram{};
  for (int64_t i = 0; i < count; ++i) ++histogram[samples[i * channels]];
  double mean = 0;
  for (size_t level = 0; level < table.size(); ++level) mean += double{table[level]} * histogram[level];
  mean /= static_cast<double>(count);
  for (float& level : table) {
    level = static_cast<float>(std::clamp(mean + (level - mean) * change.contrast, 0.0, 255.0));
  }
  return table;
}

FloatLanes least_of(FloatLanes one, FloatLanes other) { return one < other ? one : other; }
FloatLanes most_of(FloatLanes one, FloatLanes other) { return one > other ? one : other; }

/// Four RGB pixels, by way of HSV. Hues are in sixths of a turn.
[[gnu::always_inline]] inline void change_in_hsv(uint8_t* pixels, int channels, const std::array<LevelTable, 3>& tables,
                                                 float saturation, float turn) {
  const auto load = [&](int channel) {
    const LevelTable& table = tables[channel];
    const uint8_t* in = pixels + channel;
    return FloatLanes{table[in[0]], table[in[channels]], table[in[2 * channels]], table[in[3 * channels]]};
  };
  constexpr FloatLanes kZero{};
  const FloatLanes red = load(0);
  const FloatLanes green = load(1);
  const FloatLanes blue = load(2);
  const FloatLanes value = most_of(red, most_of(green, blue));
  const FloatLanes chroma = value - least_of(red, least_of(green, blue));
  const FloatLanes sixths = value == red     ? green - blue
                            : value == green ? blue - red + 2 * chroma
                                             : red - green + 4 * chroma;
  FloatLanes hue = sixths / most_of(chroma, kZero + 1e-6F) + turn;
  hue += hue < 0 ? kZero + 6 : kZero;
  hue -= hue >= 6 ? kZero + 6 : kZero;
  const FloatLanes new_chroma = least_of(chroma * saturation, value);
  // A channel is at its highest within a sixth of its own hue, and at its lowest from two sixths away.
  const auto store = [&](int channel) {
    FloatLanes distance = most_of(hue - 2.0F * channel, 2.0F * channel - hue);
    distance = least_of(distance, 6 - distance);
    const FloatLanes level = value - new_chroma * least_of(most_of(distance - 1, kZero), kZero + 1);
    const auto levels = __builtin_convertvector(level + 0.5F, IntLanes);
    pixels[channel] = static_cast<uint8_t>(levels[0]);
    pixels[channels + channel] = static_cast<uint8_t>(levels[1]);
    pixels[2 * channels + channel] = static_cast<uint8_t>(levels[2]);
    pixels[3 * channels + channel] = static_cast<uint8_t>(levels[3]);
  };
  store(0);
  store(1);
  store(2);
}

}  // namespace

void zoom_pixels(const Canvas& from, const PictureRegion& region, const Canvas& to, const PictureShape& shape,
                 bool is_exact) {
  const bool blends = !is_exact && has_colour_samples(shape);
  const std::vector<ZoomTap> rows = zoom_taps(region.top, region.height, to.height, blends);
  const std::vector<ZoomTap> columns = zoom_taps(region.left, region.width, to.width, blends);
  const int bytes = pixel_bytes(shape);
  if (!blends) {
    for (int y = 0; y < to.height; ++y) {
      const uint8_t* in = row_of(from, rows[y].first);
      for (int x = 0; x < to.width; ++x) std::memcpy(row_of(to, y) + x * bytes, in + columns[x].first * bytes, bytes);
    }
    return;
  }
  const int count = to.width * bytes;
  std::vector<float> blended(count + kLanes);
  std::vector<float> stretched(count + kLanes);
  for (int y = 0; y < to.height; ++y) {
    blend_rows(row_of(from, rows[y].first), row_of(from, rows[y].second), rows[y].weight, count, blended.data());
    blend_columns(blended.data(), columns, shape.channels, stretched.data());
    round_row(stretched.data(), count, row_of(to, y));
  }
}

void change_colours(uint8_t* pixels, const PictureShape& shape, const ColourChange& change) {
  const int64_t count = int64_t{shape.height} * shape.width;
  const int channels = shape.channels;
  const int colours = channels < 3 ? 1 : 3;
  std::array<LevelTable, 3> tables;
  for (int channel = 0; channel < colours; ++channel) {
    tables[channel] = level_table(pixels + channel, count, channels, change);
  }
  if (colours == 1 || (change.saturation == 1 && change.hue == 0)) {
    for (int channel = 0; channel < colours; ++channel) {
      std::array<uint8_t, 256> levels;
      round_row(tables[channel].data(), levels.size(), levels.data());
      for (int64_t i = channel; i < count * channels; i += channels) pixels[i] = levels[pixels[i]];
    }
    return;
  }
  const auto saturation = static_cast<float>(change.saturation);
  const auto turn = static_cast<float>(6 * change.hue);
  for (int64_t i = 0; i < count / kLanes; ++i, pixels += kLanes * channels) {
    change_in_hsv(pixels, channels, tables, saturation, turn);
  }
  std::array<uint8_t, kLanes * 4> rest{};
  std::copy_n(pixels, count % kLanes * channels, rest.data());
  change_in_hsv(rest.data(), channels, tables, saturation, turn);
  std::copy_n(rest.data(), count % kLanes * channels, pixels);
}

}  // namespace robospool
