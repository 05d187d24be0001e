// A picture is made in strips of 32 rows, which stay in the processor's cache. A strip's rows are filtered from the old
// rows. It is then transposed, so that the same kernel filters its columns, transposed back, and coloured into place.

#include "media/resampler.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>

#include "media/pixels.h"
#include "media/scaler.h"

namespace robospool {
namespace {

constexpr size_t kFiltersKept = 256;
constexpr int kStripRows = kKernelBlock;

int whole_blocks(int samples) { return (samples + kKernelBlock - 1) / kKernelBlock * kKernelBlock; }

/// Aligned to a cache line.
uint8_t* strip_in(std::vector<uint8_t>& memory, int row_bytes) {
  constexpr size_t kCacheLine = 64;
  const size_t size = size_t{kStripRows} * row_bytes;
  memory.resize(std::max(memory.size(), size + kCacheLine));
  void* start = memory.data();
  size_t room = memory.size();
  return static_cast<uint8_t*>(std::align(kCacheLine, size, start, room));
}

/// A triangle about each new pixel's centre, which reaches as far as a new pixel or an old sample is wide, whichever is
/// more. It is cut off at the picture's edges. Lengths are in units that make every centre a whole number.
LineFilter triangle_filter(int pixels, int pixels_per_sample, int new_pixels) {
  const int samples = (pixels + pixels_per_sample - 1) / pixels_per_sample;
  const int64_t half_sample = int64_t{pixels_per_sample} * new_pixels;
  const int64_t reach = 2 * std::max<int64_t>(pixels, half_sample);
  const auto centre = [&](int line) { return (2 * int64_t{line} + 1) * pixels; };
  // The samples whose centres lie at or before a place.
  const auto count_to = [&](int64_t place) {
    return static_cast<int>(std::clamp<int64_t>((place + half_sample) / (2 * half_sample), 0, samples));
  };

  LineFilter filter;
  for (int line = 0; line < new_pixels; ++line) {
    filter.taps = std::max(filter.taps, count_to(centre(line) + reach - 1) - count_to(centre(line) - reach));
  }
  std::vector<int64_t> sums(filter.taps + 1);
  for (int line = 0; line < new_pixels; ++line) {
    const int first = filter.first.emplace_back(std::min(count_to(centre(line) - reach), samples - filter.taps));
    for (int tap = 0; tap < filter.taps; ++tap) {
      const int64_t distance = std::abs((2 * (first + tap) + 1) * half_sample - centre(line));
      sums[tap + 1] = sums[tap] + std::max<int64_t>(reach - distance, 0);
    }
    // Rounding the running sums keeps the total exact.
    const auto share = [&](int tap) { return (sums[tap] * LineFilter::kWeightSum + sums.back() / 2) / sums.back(); };
    for (int tap = 0; tap < filter.taps; ++tap) filter.weights.push_back(share(tap + 1) - share(tap));
  }
  return filter;
}

/// swscale's factors, which are for limited range and have 16 bits after the point.
ColourMatrix colour_matrix_of(const AVFrame& frame) {
  const int* factors = sws_getCoefficients(is_bt601(frame) ? SWS_CS_ITU601 : static_cast<int>(frame.colorspace));
  const bool is_full = is_full_range(frame);
  const auto shortened = [](int factor) { return static_cast<int16_t>((factor + 4) >> 3); };
  const auto chroma = [&](int factor) { return shortened(is_full ? factor * 224 / 255 : factor); };
  return {.black = static_cast<int16_t>(is_full ? 0 : 16),
          .luma = shortened(is_full ? 1 << 16 : (255 << 16) / 219),
          .red_v = chroma(factors[0]),
          .green_u = chroma(-factors[2]),
          .green_v = chroma(-factors[3]),
          .blue_u = chroma(factors[1])};
}

/// Whether swscale on x86, and so lerobot, rounds this frame's colours down at its own size.
bool is_rounded_down(const AVFrame& frame) {
  const bool is_odd = frame.height % 2 != 0 && frame.width % 2 != 0;
  return av_pix_fmt_desc_get(format_of(frame))->log2_chroma_w != 0 && !is_odd;
}

RgbRow rgb_row_of(const Canvas& canvas, int y) { return {row_of(canvas, y), canvas.plane_bytes}; }

}  // namespace

bool Resampler::takes(PictureSize from, PictureSize to) {
  constexpr int kMostShrinking = LineFilter::kMostTaps / 2;
  return from.height <= kMostShrinking * to.height && from.width <= kMostShrinking * to.width;
}

bool Resampler::takes(const AVFrame& from, PictureSize to) {
  const PictureSize size{from.height, from.width};
  switch (from.format) {
    case AV_PIX_FMT_YUV420P:
    case AV_PIX_FMT_YUVJ420P:
      return size == to ? size.height % 2 == 0 && size.width % 2 == 0 : takes(size, to);
    case AV_PIX_FMT_YUV422P:
    case AV_PIX_FMT_YUVJ422P:
    case AV_PIX_FMT_YUV440P:
    case AV_PIX_FMT_YUVJ440P:
    case AV_PIX_FMT_YUV444P:
    case AV_PIX_FMT_YUVJ444P:
      return size != to && takes(size, to);
    default:
      return false;
  }
}

const LineFilter& Resampler::filter_for(int pixels, int pixels_per_sample, int new_pixels) {
  const std::array key{pixels, pixels_per_sample, new_pixels};
  const auto found = filters_.find(key);
  if (found != filters_.end()) return found->second;
  return filters_[key] = triangle_filter(pixels, pixels_per_sample, new_pixels);
}

/// Only between pictures, since a Plane points to its filters.
void Resampler::limit_filters() {
  if (filters_.size() > kFiltersKept) filters_.clear();
}

/// The new rows top..bottom-1, each padded to whole blocks.
const uint8_t* Resampler::resize_strip(const Plane& plane, int top, int bottom, std::vector<uint8_t>& memory) {
  const int new_width = static_cast<int>(plane.across->first.size());
  const int old_bytes = whole_blocks(plane.samples.width * plane.channels);
  const int new_bytes = whole_blocks(new_width * plane.channels);
  const int column_bytes = kStripRows * plane.channels;
  uint8_t* const filtered = strip_in(scratch_[0], std::max(old_bytes, new_bytes));
  uint8_t* const columns = strip_in(scratch_[1], old_bytes);
  uint8_t* const strip = strip_in(memory, new_bytes);
  kernels_.filter_lines(*plane.down, top, bottom, plane.samples.width * plane.channels, row_of(plane.samples, 0),
                        plane.samples.row_bytes, filtered, old_bytes);
  kernels_.transpose(filtered, kStripRows, old_bytes, columns);
  kernels_.filter_lines(*plane.across, 0, new_width, column_bytes, columns, column_bytes, filtered, column_bytes);
  kernels_.transpose(filtered, new_bytes, kStripRows, strip);
  return strip;
}

void Resampler::resize(const Canvas& from, int channels, const Canvas& to) {
  limit_filters();
  const Plane plane{from, channels, &filter_for(from.height, 1, to.height), &filter_for(from.width, 1, to.width)};
  const int row_bytes = to.width * channels;
  for (int top = 0; top < to.height; top += kStripRows) {
    const int bottom = std::min(top + kStripRows, to.height);
    const uint8_t* row = resize_strip(plane, top, bottom, strips_[0]);
    for (int y = top; y < bottom; ++y, row += whole_blocks(row_bytes)) std::memcpy(row_of(to, y), row, row_bytes);
  }
}

void Resampler::to_rgb(const AVFrame& from, const Canvas& to) {
  if (from.height != to.height || from.width != to.width) {
    return resize_and_colour(from, {from.height, from.width}, 1, to, is_rounded_down(from));
  }
  const ColourMatrix matrix = colour_matrix_of(from);
  const auto row = [&](int plane, int64_t y) { return from.data[plane] + y * from.linesize[plane]; };
  for (int y = 0; y < to.height; ++y) {
    kernels_.colour_422(matrix, {row(0, y), row(1, y / 2), row(2, y / 2), to.width}, rgb_row_of(to, y));
  }
}

void Resampler::to_rgb(const AVFrame& from, PictureSize size, int reduction, const Canvas& to) {
  resize_and_colour(from, size, reduction, to, /*rounds_down=*/false);
}

/// A chroma sample lies in the middle of its pixels, which is also where a picture at its stored size shows it.
void Resampler::resize_and_colour(const AVFrame& from, PictureSize size, int reduction, const Canvas& to,
                                  bool rounds_down) {
  limit_filters();
  const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(format_of(from));
  const auto plane_at = [&](int plane, int log_height, int log_width) {
    return Plane{{from.data[plane], AV_CEIL_RSHIFT(from.height, log_height), AV_CEIL_RSHIFT(from.width, log_width),
                  from.linesize[plane]},
                 1,
                 &filter_for(size.height, reduction << log_height, to.height),
                 &filter_for(size.width, reduction << log_width, to.width)};
  };
  const Plane planes[] = {plane_at(0, 0, 0), plane_at(1, format.log2_chroma_h, format.log2_chroma_w),
                          plane_at(2, format.log2_chroma_h, format.log2_chroma_w)};
  const ColourMatrix matrix = colour_matrix_of(from);
  const auto colour = rounds_down ? kernels_.colour_444_down : kernels_.colour_444;
  for (int top = 0; top < to.height; top += kStripRows) {
    const int bottom = std::min(top + kStripRows, to.height);
    std::array<const uint8_t*, 3> strips;
    for (size_t i = 0; i < strips.size(); ++i) strips[i] = resize_strip(planes[i], top, bottom, strips_[i]);
    for (int y = top; y < bottom; ++y) {
      const int at = (y - top) * whole_blocks(to.width);
      colour(matrix, {strips[0] + at, strips[1] + at, strips[2] + at, to.width}, rgb_row_of(to, y));
    }
  }
}

}  // namespace robospool
