#include "loader/picture_writer.h"

#include <algorithm>
#include <cstring>

#include "loader/sample_draws.h"
#include "media/pixels.h"

namespace robospool {
namespace {

constexpr int kBlockPixels = 32;

/// Whole blocks of a known size, which is what compilers vectorise at -O2. Returns the pixels done.
[[gnu::always_inline]] inline int split_rgb_blocks(const uint8_t* __restrict in, int width, uint8_t* __restrict red,
                                                   uint8_t* __restrict green, uint8_t* __restrict blue) {
  int x = 0;
  for (; x + kBlockPixels <= width; x += kBlockPixels) {
    for (int64_t i = 0; i < kBlockPixels; ++i) {
      red[x + i] = in[3 * (x + i)];
      green[x + i] = in[3 * (x + i) + 1];
      blue[x + i] = in[3 * (x + i) + 2];
    }
  }
  return x;
}

#ifdef __x86_64__
/// The baseline of x86 has no byte shuffle.
[[gnu::target("avx2")]] int split_rgb_avx2(const uint8_t* in, int width, uint8_t* out, int64_t plane) {
  return split_rgb_blocks(in, width, out, out + plane, out + 2 * plane);
}
#endif

int split_rgb(const uint8_t* in, int width, uint8_t* out, int64_t plane) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return split_rgb_avx2(in, width, out, plane);
#endif
  return split_rgb_blocks(in, width, out, out + plane, out + 2 * plane);
}

template <typename Sample>
void split_channels(const Canvas& from, int channels, uint8_t* planes) {
  const int64_t plane = int64_t{from.height} * from.width;
  for (int y = 0; y < from.height; ++y) {
    const auto* in = reinterpret_cast<const Sample*>(row_of(from, y));
    Sample* out = reinterpret_cast<Sample*>(planes) + int64_t{y} * from.width;
    int done = 0;
    if constexpr (sizeof(Sample) == 1) done = channels == 3 ? split_rgb(in, from.width, out, plane) : 0;
    for (int channel = 0; channel < channels; ++channel) {
      for (int x = done; x < from.width; ++x) out[channel * plane + x] = in[x * channels + channel];
    }
  }
}

bool is_planar(const Field& field) { return field.treatment.channels_first && field.picture.channels > 1; }

uint8_t* room_for(std::vector<uint8_t>& memory, const PictureShape& shape) {
  memory.resize(std::max<size_t>(memory.size(), shape.byte_size()));
  return memory.data();
}

}  // namespace

void PictureWriter::write(const Field& field, const Field::Origin& origin, const Clip& clip,
                          std::span<const PictureSlot> slots, bool more_follow) {
  const bool jitters = origin.has_colours && field.treatment.augment.jitters();
  const bool is_direct = !field.treatment.crop && !is_planar(field) && !field.treatment.augment.zooms() && !jitters;
  uint8_t* const pixels = is_direct ? slots.front().pixels : room_for(decoded_, field.picture);
  decode(field, clip, slots.front().frame, pixels, more_follow);
  for (const PictureSlot& slot : slots.subspan(is_direct ? 1 : 0)) place(field, jitters, pixels, slot);
}

void PictureWriter::decode(const Field& field, const Clip& clip, int64_t frame, uint8_t* pixels, bool more_follow) {
  const PictureShape& shape = field.picture;
  const PictureShape own = shape_of_frame(clip, frame);
  const bool has_other_samples = own.channels != shape.channels || own.dtype != shape.dtype;
  if (has_other_samples || (!field.treatment.resize && own != shape)) {
    throw Error(ErrorKind::Usage, "the picture is {}, but a batch holds {}", describe(own), describe(shape))
        .at(clip.place())
        .at({.step = frame, .feature = field.name})
        .advise(has_other_samples ? "Leave the camera out with drop=."
                                  : "Give them one size with resize=(height, width).");
  }
  Canvas canvas = packed_canvas(pixels, shape);
  if (field.treatment.pad) {
    std::memset(pixels, 0, shape.byte_size());
    canvas = area_of(canvas, fitted_area({own.height, own.width}, {shape.height, shape.width}), pixel_bytes(shape));
  }
  canvas.nearest = field.is_exact;
  reader_.read(clip, frame, canvas, more_follow);
}

void PictureWriter::place(const Field& field, bool jitters, const uint8_t* pixels, const PictureSlot& slot) {
  const Crop area = drawn_crop(field, slot.seed);
  const PictureShape shape{area.size.height, area.size.width, field.picture.channels, field.picture.dtype};
  Canvas from = area_of(packed_canvas(pixels, field.picture), area, pixel_bytes(shape));
  const bool zooms = field.treatment.augment.zooms();
  if (zooms || jitters || !is_planar(field)) {
    uint8_t* const interleaved = is_planar(field) ? room_for(augmented_, shape) : slot.pixels;
    const Canvas to = packed_canvas(interleaved, shape);
    if (zooms) {
      zoom_pixels(from, drawn_region(field, slot.seed), to, shape, field.is_exact);
    } else {
      copy_pixels(from, to, pixel_bytes(shape));
    }
    if (jitters) change_colours(interleaved, shape, drawn_colours(field, slot.seed));
    from = to;
  }
  if (!is_planar(field)) return;
  if (shape.dtype == DType::UInt8) {
    split_channels<uint8_t>(from, shape.channels, slot.pixels);
  } else if (shape.dtype == DType::UInt16) {
    split_channels<uint16_t>(from, shape.channels, slot.pixels);
  } else {
    split_channels<float>(from, shape.channels, slot.pixels);
  }
}

}  // namespace robospool
