#include "loader/picture_writer.h"

#include <algorithm>
#include <cstring>

#include "loader/sample_draws.h"
#include "loader/streaming_copy.h"
#include "media/pixels.h"

namespace robospool {
namespace {

bool is_planar(const Field& field) { return field.treatment.channels_first && field.picture.channels > 1; }

uint8_t* room_for(std::vector<uint8_t>& memory, const PictureShape& shape) {
  memory.resize(std::max<size_t>(memory.size(), shape.byte_size()));
  return memory.data();
}

/// Bare pixels that need no change go from where they are stored into the slots. Returns false for any others.
bool copy_bare_pixels(const Field& field, const Clip& clip, std::span<const PictureSlot> slots) {
  const PictureShape& shape = field.picture;
  if (clip.coding() != Coding::Raw || clip.is_edited() || clip.stored_shape() != shape) return false;
  const Bytes stored = within_frame(clip, slots.front().frame, [&] { return clip.still(slots.front().frame); });
  if (stored->size() != field.step_bytes) return false;  // FrameReader reports it.
  for (const PictureSlot& slot : slots) {
    if (is_planar(field)) {
      split_channels(packed_canvas(stored->data(), shape), shape, planar_canvas(slot.pixels, shape));
    } else {
      streaming_copy(slot.pixels, stored->data(), stored->size());
    }
  }
  return true;
}

}  // namespace

void PictureWriter::write(const Field& field, const Field::Origin& origin, size_t source, int64_t episode,
                          const Clip& clip, std::span<const PictureSlot> slots, bool more_follow) {
  const bool jitters = origin.has_colours && field.treatment.augment.jitters();
  const bool is_direct = !field.treatment.crop && !field.treatment.augment.zooms() && !jitters;
  if (is_direct && copy_bare_pixels(field, clip, slots)) return;
  uint8_t* const pixels = is_direct ? slots.front().pixels : room_for(decoded_, field.picture);
  const int64_t frame = slots.front().frame;
  const bool as_planes = is_direct && is_planar(field);
  cache_.fill({field, source, episode, *origin.feature, clip, frame, as_planes, is_direct && slots.size() == 1}, pixels,
              [&](const Clip& from) { decode(field, from, frame, pixels, as_planes, more_follow); });
  if (is_direct) {
    for (const PictureSlot& slot : slots.subspan(1)) streaming_copy(slot.pixels, pixels, field.step_bytes);
  } else {
    for (const PictureSlot& slot : slots) place(field, jitters, pixels, slot);
  }
}

void PictureWriter::decode(const Field& field, const Clip& clip, int64_t frame, uint8_t* pixels, bool as_planes,
                           bool more_follow) {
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
  Canvas canvas = as_planes ? planar_canvas(pixels, shape) : packed_canvas(pixels, shape);
  if (field.treatment.pad) {
    std::memset(pixels, 0, shape.byte_size());
    canvas = area_of(canvas, fitted_area({own.height, own.width}, {shape.height, shape.width}),
                     as_planes ? byte_width(shape.dtype) : pixel_bytes(shape));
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
  if (is_planar(field)) split_channels(from, shape, planar_canvas(slot.pixels, shape));
}

}  // namespace robospool
