#include "media/pixels.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/limits.h"
#include "media/pixel_kernels.h"
#include "media/video.h"

namespace robospool {
namespace {

template <typename To, typename From>
To convert_sample(From sample) {
  if constexpr (std::is_same_v<From, uint8_t> && std::is_same_v<To, uint16_t>) return sample * 257;
  if constexpr (std::is_same_v<From, uint16_t> && std::is_same_v<To, uint8_t>) return sample >> 8;
  return static_cast<To>(sample);
}

template <typename From, typename To>
void convert_pixel(const From* in, int in_channels, To* out, int out_channels) {
  if (out_channels >= 3) {
    for (int c = 0; c < 3; ++c) out[c] = convert_sample<To>(in[in_channels >= 3 ? c : 0]);
  } else if (in_channels >= 3) {
    const double rounding = std::is_integral_v<From> ? 0.5 : 0;
    out[0] = convert_sample<To>(static_cast<From>(0.299 * in[0] + 0.587 * in[1] + 0.114 * in[2] + rounding));
  } else {
    out[0] = convert_sample<To>(in[0]);
  }
  if (out_channels % 2 != 0) return;
  const To opaque = std::is_integral_v<To> ? std::numeric_limits<To>::max() : 1;
  out[out_channels - 1] = in_channels % 2 == 0 ? convert_sample<To>(in[in_channels - 1]) : opaque;
}

template <typename Work>
void with_sample_type(DType dtype, const Work& work) {
  if (dtype == DType::UInt8) return work(uint8_t{});
  if (dtype == DType::UInt16) return work(uint16_t{});
  work(float{});
}

/// `bytes` is an int, or an integral_constant for the usual sizes, whose copies the compiler then makes inline.
void gather_pixels(const PixelView& from, const Canvas& to, auto bytes) {
  const bool keeps_width = from.size.width == to.width;
  for (int y = 0; y < to.height; ++y) {
    const uint8_t* in = from.origin + nearest(y, from.size.height, to.height) * from.down;
    uint8_t* out = row_of(to, y);
    if (keeps_width && from.right == bytes) {
      std::memcpy(out, in, int64_t{to.width} * bytes);
      continue;
    }
    for (int x = 0; x < to.width; ++x, out += bytes) {
      std::memcpy(out, in + (keeps_width ? x : nearest(x, from.size.width, to.width)) * from.right, bytes);
    }
  }
}

bool is_convertible(const PictureShape& shape) {
  return shape.channels >= 1 && shape.channels <= 4 && is_sample_type(shape.dtype);
}

}  // namespace

void check_picture_size(int64_t height, int64_t width) {
  limits::check(height, limits::kPictureSide, "a picture's height");
  limits::check(width, limits::kPictureSide, "a picture's width");
  limits::check_product(height, width, limits::kPicturePixels, "the number of pixels in a picture");
}

std::string describe(const PictureShape& shape) {
  return fmt::format("{}x{}x{} {}", shape.height, shape.width, shape.channels, to_string(shape.dtype));
}

void require_declared_size(const PictureShape& declared, int height, int width) {
  if ((declared.height < 0 || declared.height == height) && (declared.width < 0 || declared.width == width)) return;
  throw Error(ErrorKind::Corrupt, "the picture is {}x{}, but is declared as {}x{}", height, width, declared.height,
              declared.width)
      .classify("feature-shape-mismatch");
}

void require_declared_size(const Clip& clip, int coded_height, int coded_width) {
  const PictureSize shown = size_after(clip.video()->orientation(), {coded_height, coded_width});
  require_declared_size(clip.stored_shape(), shown.height, shown.width);
}

bool is_only_stretched(const Clip& clip) {
  if (clip.video() && !clip.video()->orientation().is_identity()) return false;
  return std::ranges::all_of(clip.transforms(), [](const Transform& transform) {
    const auto* resize = std::get_if<Resize>(&transform);
    return resize != nullptr && !resize->pads && !resize->nearest;
  });
}

Error damaged_still(Coding coding, std::string_view why) {
  return {ErrorKind::Corrupt, "the {} picture cannot be decoded: {}", to_string(coding), why};
}

PixelView PixelView::of(const Canvas& canvas, int pixel_bytes) {
  return {row_of(canvas, 0), {canvas.height, canvas.width}, canvas.row_bytes, pixel_bytes};
}

PixelView PixelView::cropped(const Crop& crop) const {
  return {origin + crop.top * down + crop.left * right, size_after(crop, size), down, right};
}

PixelView PixelView::oriented(const Orientation& orientation) const {
  PixelView view = orientation.transposes ? PixelView{origin, {size.width, size.height}, right, down} : *this;
  if (orientation.flips_vertically) {
    view.origin += (view.size.height - 1) * view.down;
    view.down = -view.down;
  }
  if (orientation.flips_horizontally) {
    view.origin += (view.size.width - 1) * view.right;
    view.right = -view.right;
  }
  return view;
}

void copy_pixels(const PixelView& from, const Canvas& to, int pixel_bytes) {
  const int64_t packed = int64_t{to.width} * pixel_bytes;
  const bool is_one_block = from.right == pixel_bytes && from.down == packed && to.row_bytes == packed;
  if (is_one_block && from.size == PictureSize{to.height, to.width}) {
    std::memcpy(to.pixels, from.origin, to.height * packed);
    return;
  }
  switch (pixel_bytes) {
    case 1:
      return gather_pixels(from, to, std::integral_constant<int, 1>());
    case 2:
      return gather_pixels(from, to, std::integral_constant<int, 2>());
    case 3:
      return gather_pixels(from, to, std::integral_constant<int, 3>());
    case 4:
      return gather_pixels(from, to, std::integral_constant<int, 4>());
    default:
      return gather_pixels(from, to, pixel_bytes);
  }
}

void split_channels(const Canvas& from, const PictureShape& shape, const Canvas& to) {
  if (shape.channels == 3 && shape.dtype == DType::UInt8) {
    const PixelKernels& kernels = pixel_kernels();
    for (int y = 0; y < to.height; ++y) kernels.split_rgb(row_of(from, y), to.width, {row_of(to, y), to.plane_bytes});
    return;
  }
  const int sample_bytes = byte_width(shape.dtype);
  PixelView channel = PixelView::of(from, pixel_bytes(shape));
  for (int i = 0; i < shape.channels; ++i, channel.origin += sample_bytes) {
    copy_pixels(channel, {row_of(to, 0) + i * to.plane_bytes, to.height, to.width, to.row_bytes}, sample_bytes);
  }
}

void convert_pixels(const Canvas& from, const PictureShape& from_shape, const Canvas& to,
                    const PictureShape& to_shape) {
  if (!is_convertible(from_shape) || !is_convertible(to_shape) ||
      (is_float(from_shape.dtype) && !is_float(to_shape.dtype))) {
    throw Error(ErrorKind::Corrupt, "the picture is {}, but is declared as {}", describe(from_shape),
                describe(to_shape))
        .classify("feature-shape-mismatch");
  }
  with_sample_type(from_shape.dtype, [&]<typename From>(From) {
    with_sample_type(to_shape.dtype, [&]<typename To>(To) {
      for (int y = 0; y < to.height; ++y) {
        const auto* in = reinterpret_cast<const From*>(row_of(from, y));
        auto* out = reinterpret_cast<To*>(row_of(to, y));
        for (int x = 0; x < to.width; ++x, in += from_shape.channels, out += to_shape.channels) {
          convert_pixel(in, from_shape.channels, out, to_shape.channels);
        }
      }
    });
  });
}

void swap_red_and_blue(const Canvas& canvas, const PictureShape& shape) {
  if (shape.channels < 3) return;
  with_sample_type(shape.dtype, [&]<typename Sample>(Sample) {
    for (int y = 0; y < canvas.height; ++y) {
      auto* pixel = reinterpret_cast<Sample*>(row_of(canvas, y));
      for (int x = 0; x < canvas.width; ++x, pixel += shape.channels) std::swap(pixel[0], pixel[2]);
    }
  });
}

}  // namespace robospool
