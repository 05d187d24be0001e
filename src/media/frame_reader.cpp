// Decodes a frame and applies its clip's transforms. A plain stretch is done on its YUV planes, if it has any.
// Otherwise crops, flips and turns only change a view of the decoded pixels, which is copied once: into a resize, or
// into the canvas. Where no crop comes before a resize, the frame is decoded at the smaller size and turned afterwards.

#include "media/frame_reader.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <optional>

#include "base/limits.h"
#include "media/depth.h"
#include "media/pixels.h"
#include "media/resampler.h"
#include "media/scaler.h"
#include "media/still.h"
#include "media/still_codecs.h"
#include "media/video_decoder.h"

namespace robospool {
namespace {

bool has_size(const Canvas& canvas, const PictureShape& shape) {
  return canvas.height == shape.height && canvas.width == shape.width;
}

/// `declared`, with what it leaves open taken from `actual`.
PictureShape completed(const PictureShape& declared, const PictureShape& actual) {
  return {declared.height < 0 ? actual.height : declared.height, declared.width < 0 ? actual.width : declared.width,
          declared.channels < 0 ? actual.channels : declared.channels, declared.dtype};
}

/// A PNG's own shape, or one channel of floats where that is what its bytes stand for.
PictureShape meant_by_png(const PictureShape& own, const PictureShape& declared) {
  const bool holds_floats = declared.dtype == DType::Float32 && own.channels == 4 && own.dtype == DType::UInt8;
  return holds_floats ? PictureShape{own.height, own.width, 1, DType::Float32} : own;
}

PictureShape own_shape(const Clip& clip, int64_t frame) {
  if (clip.video()) return {clip.video()->height(), clip.video()->width(), clip.depth_scale() ? 1 : 3};
  if (clip.coding() == Coding::Raw) {
    if (clip.stored_shape().is_fixed()) return clip.stored_shape();
    throw Error(ErrorKind::Unsupported, "bare pixels cannot be read without a declared size");
  }
  const StillHeader header = read_still_header(view_of(clip.still(frame)));
  return header.coding == Coding::Png ? meant_by_png(header.shape, clip.stored_shape()) : header.shape;
}

/// The clip's transforms, ending in a stretch to the canvas if they do not arrive at its size.
std::vector<Transform> transforms_to(const Clip& clip, PictureSize size, const Canvas& canvas) {
  std::vector<Transform> transforms(clip.transforms().begin(), clip.transforms().end());
  for (const Transform& transform : transforms) size = size_after(transform, size);
  Resize stretch{.size = {canvas.height, canvas.width}, .nearest = canvas.nearest};
  if (size == stretch.size) return transforms;
  if (const auto* last = transforms.empty() ? nullptr : std::get_if<Resize>(&transforms.back()); last && !last->pads) {
    stretch.nearest |= last->nearest;
    transforms.pop_back();
  }
  transforms.emplace_back(stretch);
  return transforms;
}

/// Whether the stored picture, stretched bilinearly if it is 8-bit, is what the canvas is to hold.
bool needs_no_transforms(const Clip& clip, const Canvas& canvas) {
  const PictureShape& stored = clip.stored_shape();
  const bool must_not_blend = canvas.nearest && stored.dtype == DType::UInt8 && !has_size(canvas, stored);
  return is_only_stretched(clip) && !must_not_blend;
}

bool is_rgb24(const PictureShape& shape) { return shape.channels == 3 && shape.dtype == DType::UInt8; }

/// The area that the picture fills. Any borders around it are cleared.
Canvas area_to_fill(const Resize& resize, PictureSize picture, const Canvas& canvas, int pixel_bytes) {
  if (!resize.pads) return canvas;
  for (int y = 0; y < canvas.height; ++y) std::memset(row_of(canvas, y), 0, int64_t{canvas.width} * pixel_bytes);
  return area_of(canvas, fitted_area(picture, resize.size), pixel_bytes);
}

}  // namespace

PictureShape shape_of_frame(const Clip& clip, int64_t frame) {
  return within_frame(clip, frame, [&] {
    const PictureShape shape = clip.shape().is_fixed() ? clip.shape() : completed(clip.shape(), own_shape(clip, frame));
    check_picture_size(shape.height, shape.width);
    return shape;
  });
}

/// Each read_ function fills a canvas that has its row_bytes, with the channels and dtype of `shape`. Only
/// read_resampled() takes a canvas of planes.
struct FrameReader::State {
  void read_interleaved(const Clip& clip, int64_t frame, const PictureShape& shape, const Canvas& canvas,
                        bool more_follow);
  void read_transformed(const Clip& clip, int64_t frame, const PictureShape& shape, const Canvas& canvas,
                        bool more_follow);
  /// Without transforms or the video's own rotation.
  void read_stored(const Clip& clip, int64_t frame, const PictureShape& shape, const Canvas& canvas, bool more_follow);
  /// The same, straight from YUV planes. Returns false, with the canvas untouched, if Resampler does not take them.
  bool read_resampled(const Clip& clip, int64_t frame, const PictureShape& shape, const Canvas& canvas,
                      bool more_follow);
  bool resample_jpeg(std::string_view file, const JpegHeader& header, const Canvas& canvas);
  VideoDecoder& decoder_for(const Video& video, int64_t frame);
  const AVFrame& video_picture(const Clip& clip, int64_t frame, bool more_follow);
  void read_video(const Clip& clip, int64_t frame, const PictureShape& shape, const Canvas& canvas, bool more_follow);
  void read_raw(const Clip& clip, int64_t frame, const Canvas& canvas);
  void read_still(const Clip& clip, int64_t frame, const PictureShape& shape, const Canvas& canvas);
  void read_jpeg(std::string_view file, const PictureShape& declared, const PictureShape& shape, const Canvas& canvas);
  void deliver(Canvas from, const PictureShape& own, const PictureShape& shape, const Canvas& canvas);
  void stretch(const PixelView& from, const PictureShape& shape, const Canvas& canvas, bool nearest);

  static Canvas reserve(std::vector<uint8_t>& memory, const PictureShape& shape) {
    memory.resize(std::max<size_t>(memory.size(), shape.byte_size()));
    return packed_canvas(memory.data(), shape);
  }

  size_t max_decoders;
  std::list<VideoDecoder> decoders;  // The one used last comes first.
  JpegDecoder jpeg;
  Resampler resampler;
  Scaler scaler;
  std::optional<DepthTable> depth;
  Owned<AVFrame> planes = own(av_frame_alloc());
  std::vector<uint8_t> decoded;
  std::vector<uint8_t> converted;
  std::vector<uint8_t> untransformed;
  std::vector<uint8_t> interleaved;
  std::array<std::vector<uint8_t>, 2> resized;  // One resize may read what the one before wrote.
};

void FrameReader::State::read_interleaved(const Clip& clip, int64_t frame, const PictureShape& shape,
                                          const Canvas& canvas, bool more_follow) {
  if (needs_no_transforms(clip, canvas)) {
    read_stored(clip, frame, shape, canvas, more_follow);
  } else {
    read_transformed(clip, frame, shape, canvas, more_follow);
  }
  if (clip.swaps_channels()) swap_red_and_blue(canvas, shape);
}

void FrameReader::State::read_transformed(const Clip& clip, int64_t frame, const PictureShape& shape,
                                          const Canvas& canvas, bool more_follow) {
  const int bytes = pixel_bytes(shape);
  const auto shape_at = [&](PictureSize size) {
    return PictureShape{size.height, size.width, shape.channels, shape.dtype};
  };
  const PictureShape own = clip.stored_shape().is_fixed() ? clip.stored_shape() : own_shape(clip, frame);
  check_picture_size(own.height, own.width);
  PictureSize size{own.height, own.width};

  // Decoding is put off until a transform needs pixels. Flips and turns add up in the meantime.
  std::optional<PixelView> view;
  Orientation pending = clip.video() ? clip.video()->orientation() : Orientation();
  const auto pixels_at = [&](PictureSize wanted) {
    if (view) return *view;
    const PictureShape stored = shape_at(size_after(pending, wanted));
    const Canvas whole = reserve(untransformed, stored);
    read_stored(clip, frame, stored, whole, more_follow);
    return PixelView::of(whole, bytes).oriented(pending);
  };

  const std::vector<Transform> transforms = transforms_to(clip, size, canvas);
  size_t resizes = 0;
  for (const Transform& transform : transforms) {
    if (const auto* orientation = std::get_if<Orientation>(&transform)) {
      if (view) view = view->oriented(*orientation);
      pending = pending.then(*orientation);
    } else if (const auto* crop = std::get_if<Crop>(&transform)) {
      view = pixels_at(size).cropped(*crop);
    } else if (const auto* resize = std::get_if<Resize>(&transform)) {
      const bool is_last = &transform == &transforms.back();
      const Canvas result = is_last ? canvas : reserve(resized[resizes++ % 2], shape_at(resize->size));
      const Canvas area = area_to_fill(*resize, size, result, bytes);
      const PictureSize area_size{area.height, area.width};
      const bool nearest = resize->nearest || shape.dtype != DType::UInt8;
      if (!view && !nearest && pending.is_identity()) {
        read_stored(clip, frame, shape_at(area_size), area, more_follow);
      } else {
        stretch(pixels_at(nearest ? size : area_size), shape, area, nearest);
      }
      if (is_last) return;
      view = PixelView::of(result, bytes);
    }
    size = size_after(transform, size);
  }
  copy_pixels(pixels_at(size), canvas, bytes);
}

void FrameReader::State::read_stored(const Clip& clip, int64_t frame, const PictureShape& shape, const Canvas& canvas,
                                     bool more_follow) {
  if (clip.video()) return read_video(clip, frame, shape, canvas, more_follow);
  if (clip.coding() == Coding::Raw) return read_raw(clip, frame, canvas);
  read_still(clip, frame, shape, canvas);
}

bool FrameReader::State::read_resampled(const Clip& clip, int64_t frame, const PictureShape& shape,
                                        const Canvas& canvas, bool more_follow) {
  if (!is_rgb24(shape) || clip.depth_scale()) return false;
  if (clip.video()) {
    const AVFrame& picture = video_picture(clip, frame, more_follow);
    if (!Resampler::takes(picture, {canvas.height, canvas.width})) return false;
    resampler.to_rgb(picture, canvas);
    return true;
  }
  if (clip.coding() != Coding::Jpeg || has_size(canvas, clip.stored_shape())) return false;
  const Bytes bytes = clip.still(frame);
  if (still_coding(view_of(bytes)) != Coding::Jpeg) return false;
  const JpegHeader header = jpeg.header(view_of(bytes));
  require_declared_size(clip.stored_shape(), header.shape.height, header.shape.width);
  return resample_jpeg(view_of(bytes), header, canvas);
}

/// At its own size a JPEG is coloured by its decoder, which gives Pillow's pixels.
bool FrameReader::State::resample_jpeg(std::string_view file, const JpegHeader& header, const Canvas& canvas) {
  const PictureSize size{header.shape.height, header.shape.width};
  if (header.planes == AV_PIX_FMT_NONE || has_size(canvas, header.shape) ||
      !Resampler::takes(size, {canvas.height, canvas.width})) {
    return false;
  }
  const int reduction = jpeg.decode_planes(file, header, canvas.height, canvas.width, *planes);
  resampler.to_rgb(*planes, size, reduction, canvas);
  return true;
}

VideoDecoder& FrameReader::State::decoder_for(const Video& video, int64_t frame) {
  using Fit = VideoDecoder::Fit;
  const bool has_room = decoders.size() < max_decoders;
  auto chosen = decoders.end();
  for (auto each = decoders.begin(); each != decoders.end(); ++each) {
    const Fit fit = each->fit(video, frame);
    if (fit == Fit::Place) {
      chosen = each;
      break;
    }
    if (fit == Fit::Codec && chosen == decoders.end() && !each->is_reserved_against(video)) chosen = each;
  }
  if (chosen == decoders.end()) chosen = has_room ? decoders.emplace(decoders.end()) : std::prev(decoders.end());
  decoders.splice(decoders.begin(), decoders, chosen);
  return decoders.front();
}

/// Asking again for the same frame decodes nothing.
const AVFrame& FrameReader::State::video_picture(const Clip& clip, int64_t frame, bool more_follow) {
  const int64_t source = clip.source_frame(frame);
  const AVFrame& picture = decoder_for(*clip.video(), source).decode(clip.video(), source, more_follow);
  require_declared_size(clip, picture.height, picture.width);
  return picture;
}

void FrameReader::State::read_video(const Clip& clip, int64_t frame, const PictureShape& shape, const Canvas& canvas,
                                    bool more_follow) {
  if (read_resampled(clip, frame, shape, canvas, more_follow)) return;
  const AVFrame& picture = video_picture(clip, frame, more_follow);
  if (const auto& scale = clip.depth_scale()) {
    if (!depth || depth->scale() != *scale) depth.emplace(*scale);
    return depth->decode(depth_codes(picture), canvas, shape);
  }
  const AVPixelFormat format = interleaved_format(shape);
  if (format == AV_PIX_FMT_NONE) throw Error(ErrorKind::Unsupported, "video cannot be read as {}", describe(shape));
  scaler.scale(picture, canvas, format);
}

void FrameReader::State::read_raw(const Clip& clip, int64_t frame, const Canvas& canvas) {
  const PictureShape own = own_shape(clip, frame);
  const Bytes pixels = clip.still(frame);
  if (pixels->size() != own.byte_size() || pixels->size() == 0) {
    throw Error(ErrorKind::Corrupt, "the picture has {} bytes, but is declared as {}", pixels->size(), describe(own))
        .classify("feature-shape-mismatch");
  }
  deliver(packed_canvas(pixels->data(), own), own, own, canvas);
}

void FrameReader::State::read_still(const Clip& clip, int64_t frame, const PictureShape& shape, const Canvas& canvas) {
  const Bytes bytes = clip.still(frame);
  const std::string_view file = view_of(bytes);
  const Coding coding = still_coding(file);
  if (coding == Coding::Jpeg) return read_jpeg(file, clip.stored_shape(), shape, canvas);
  const PictureShape own = coding == Coding::Png ? meant_by_png(png_shape(file), shape) : tiff_shape(file);
  require_declared_size(clip.stored_shape(), own.height, own.width);
  const auto decode = coding == Coding::Png ? decode_png : decode_tiff;
  if (own == shape && canvas.row_bytes == int64_t{own.width} * pixel_bytes(own)) return decode(file, canvas.pixels);
  const Canvas whole = reserve(decoded, own);
  decode(file, whole.pixels);
  deliver(whole, own, shape, canvas);
}

void FrameReader::State::read_jpeg(std::string_view file, const PictureShape& declared, const PictureShape& shape,
                                   const Canvas& canvas) {
  const JpegHeader header = jpeg.header(file);
  require_declared_size(declared, header.shape.height, header.shape.width);
  if (is_rgb24(shape) && resample_jpeg(file, header, canvas)) return;
  if (shape.dtype == DType::UInt8 && (shape.channels == 1 || shape.channels == 3)) {
    if (has_size(canvas, header.shape)) return jpeg.decode(file, canvas, shape.channels);
    if (header.planes != AV_PIX_FMT_NONE) {
      jpeg.decode_planes(file, header, canvas.height, canvas.width, *planes);
      return scaler.scale(*planes, canvas, interleaved_format(shape));
    }
  }
  const Canvas whole = reserve(decoded, header.shape);
  jpeg.decode(file, whole, header.shape.channels);
  deliver(whole, header.shape, shape, canvas);
}

void FrameReader::State::deliver(Canvas from, const PictureShape& own, const PictureShape& shape,
                                 const Canvas& canvas) {
  if (own.channels != shape.channels || own.dtype != shape.dtype) {
    if (has_size(canvas, own)) return convert_pixels(from, own, canvas, shape);
    const Canvas to = reserve(converted, {own.height, own.width, shape.channels, shape.dtype});
    convert_pixels(from, own, to, shape);
    from = to;
  }
  stretch(PixelView::of(from, pixel_bytes(shape)), shape, canvas, /*nearest=*/false);
}

void FrameReader::State::stretch(const PixelView& from, const PictureShape& shape, const Canvas& canvas, bool nearest) {
  const AVPixelFormat format = interleaved_format(shape);
  const bool keeps_size = from.size == PictureSize{canvas.height, canvas.width};
  if (keeps_size || nearest || shape.dtype != DType::UInt8 || format == AV_PIX_FMT_NONE) {
    return copy_pixels(from, canvas, pixel_bytes(shape));
  }
  const bool is_in_reach = Resampler::takes(from.size, {canvas.height, canvas.width});
  if (is_in_reach && from.right == pixel_bytes(shape)) {
    const Canvas rows{const_cast<uint8_t*>(from.origin), from.size.height, from.size.width, from.down};
    return resampler.resize(rows, shape.channels, canvas);
  }
  reserve_frame(*planes, format, from.size.height, from.size.width);  // swscale reads past the end of a row.
  copy_pixels(from, canvas_of(*planes), pixel_bytes(shape));
  if (is_in_reach) return resampler.resize(canvas_of(*planes), shape.channels, canvas);
  scaler.scale(*planes, canvas, format);
}

FrameReader::FrameReader(int max_decoders) : state_(std::make_unique<State>()) {
  state_->max_decoders = std::max(max_decoders, 1);
}
FrameReader::~FrameReader() = default;
FrameReader::FrameReader(FrameReader&&) noexcept = default;

void FrameReader::read(const Clip& clip, int64_t frame, const Canvas& canvas, bool more_follow) {
  within_frame(clip, frame, [&] {
    if (frame < 0 || frame >= clip.size()) throw Error(ErrorKind::Usage, "the clip has only {} frames", clip.size());
    const PictureShape& stored = clip.stored_shape();
    const int channels = stored.channels < 0 ? own_shape(clip, frame).channels : stored.channels;
    const PictureShape shape{canvas.height, canvas.width, channels, stored.dtype};
    Canvas rows = canvas;
    const bool is_planar = canvas.plane_bytes != 0;
    if (rows.row_bytes == 0)
      rows.row_bytes = int64_t{canvas.width} * (is_planar ? byte_width(shape.dtype) : pixel_bytes(shape));
    if (!is_planar) return state_->read_interleaved(clip, frame, shape, rows, more_follow);
    const bool is_plain = needs_no_transforms(clip, rows) && !clip.swaps_channels();
    if (is_plain && state_->read_resampled(clip, frame, shape, rows, more_follow)) return;
    Canvas whole = State::reserve(state_->interleaved, shape);
    whole.nearest = canvas.nearest;
    state_->read_interleaved(clip, frame, shape, whole, more_follow);
    split_channels(whole, shape, rows);
  });
}

Bytes FrameReader::read(const Clip& clip, int64_t frame) {
  const PictureShape shape = shape_of_frame(clip, frame);
  Bytes pixels = allocate_bytes(limits::check(shape.byte_size(), limits::kInflatedBytes, "a picture's size in bytes"));
  read(clip, frame, {pixels->mutable_data(), shape.height, shape.width});
  return pixels;
}

}  // namespace robospool
