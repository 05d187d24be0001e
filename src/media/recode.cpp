// Codes a clip anew. FrameSource gives each frame in the form that the encoder wants: YUV planes straight from the
// decoder where no transform needs RGB, else interleaved pixels through a FrameReader.

#include "media/recode.h"

#include <numeric>

#include <png.h>
#include <tiffio.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "media/depth.h"
#include "media/pieces.h"
#include "media/pixel_counter.h"
#include "media/pixels.h"
#include "media/scaler.h"
#include "media/sound.h"
#include "media/still_codecs.h"
#include "media/video_decoder.h"
#include "media/video_encoder.h"

namespace robospool {
namespace {

constexpr int kFramesPerSample = 4;

/// A clip's frames, in order and transformed, in the form that an encoder wants. Each lasts until the next.
class FrameSource {
 public:
  FrameSource(const Clip& clip, bool counts) : clip_(clip), counts_(counts) {}

  const Clip& clip() const { return clip_; }
  PixelHistogram histogram() const { return counter_.histogram(); }

  void read(int64_t frame, const PictureShape& shape, const Canvas& canvas) {
    reader_.read(clip_, frame, canvas);
    if (is_counted(frame)) counter_.count(canvas, shape);
  }

  /// Rows without gaps.
  const void* pixels(int64_t frame, const PictureShape& shape) {
    pixels_.resize(shape.byte_size());
    read(frame, shape, packed_canvas(pixels_.data(), shape));
    return pixels_.data();
  }

  /// BT.601.
  const AVFrame& planes(int64_t frame, const PictureShape& shape, AVPixelFormat format, AVColorRange range) {
    reserve_frame(*planes_, format, shape.height, shape.width);
    planes_->color_range = range;
    const bool is_usual = format == AV_PIX_FMT_YUV420P || format == AV_PIX_FMT_YUV444P;
    const AVFrame* stored = is_usual ? stored_planes(frame, shape) : nullptr;
    if (stored == nullptr) {
      reserve_frame(*decoded_, interleaved_format(shape), shape.height, shape.width);
      read(frame, shape, canvas_of(*decoded_));
      scaler_.scale(*decoded_, *planes_);
      return *planes_;
    }
    const bool fits = stored->format == format && stored->height == shape.height && stored->width == shape.width &&
                      is_full_range(*stored) == is_full_range(*planes_);
    if (!fits) scaler_.scale(*stored, *planes_);
    const AVFrame& result = fits ? *stored : *planes_;
    if (is_counted(frame)) counter_.count(result);
    return result;
  }

  /// The codes of a depth video with this scale.
  const AVFrame& codes(int64_t frame, const PictureShape& shape, const DepthScale& scale) {
    reserve_frame(*planes_, AV_PIX_FMT_GRAY12, shape.height, shape.width);
    if (clip_.depth_scale() == scale && is_only_stretched(clip_)) {
      copy_pixels(depth_codes(video_frame(frame)), canvas_of(*planes_), sizeof(uint16_t));
    } else {
      quantise(frame, shape, scale);
    }
    if (is_counted(frame)) {
      if (!depth_) depth_.emplace(scale);
      pixels_.resize(shape.byte_size());
      const Canvas distances = packed_canvas(pixels_.data(), shape);
      depth_->decode(canvas_of(*planes_), distances, shape);
      counter_.count(distances, shape);
    }
    return *planes_;
  }

  /// Whether planes() may get by without RGB.
  bool may_have_planes(const PictureShape& shape) const {
    return !needs_rgb_ && shape.channels == 3 && clip_.coding() != Coding::Raw && !clip_.swaps_channels() &&
           is_only_stretched(clip_);
  }

 private:
  bool is_counted(int64_t frame) const { return counts_ && frame % kFramesPerSample == 0; }

  /// A depth video is read as metres here, since whole millimetres may be coarser than its codes.
  void quantise(int64_t frame, PictureShape shape, const DepthScale& scale) {
    PictureShape stored = clip_.stored_shape();
    if (clip_.depth_scale()) stored.dtype = shape.dtype = DType::Float32;
    pixels_.resize(shape.byte_size());
    const Canvas distances = packed_canvas(pixels_.data(), shape);
    reader_.read(clip_.declared_as(stored), frame, distances);
    encode_depth(distances, shape.dtype, scale, canvas_of(*planes_));
  }

  const AVFrame& video_frame(int64_t frame) {
    const AVFrame& picture = decoder_.decode(clip_.video(), clip_.source_frame(frame), /*more_follow=*/true);
    require_declared_size(clip_, picture.height, picture.width);
    return picture;
  }

  /// Null unless the frame is stored as BT.601 planes.
  const AVFrame* stored_planes(int64_t frame, const PictureShape& shape) {
    if (!may_have_planes(shape)) return nullptr;
    if (clip_.video()) {
      const AVFrame& picture = video_frame(frame);
      needs_rgb_ = !is_bt601(picture);
      return needs_rgb_ ? nullptr : &picture;
    }
    const Bytes bytes = clip_.still(frame);
    if (still_coding(view_of(bytes)) != Coding::Jpeg) return nullptr;
    const JpegHeader header = jpeg_.header(view_of(bytes));
    if (header.planes == AV_PIX_FMT_NONE) return nullptr;
    require_declared_size(clip_.stored_shape(), header.shape.height, header.shape.width);
    jpeg_.decode_planes(view_of(bytes), header, shape.height, shape.width, *decoded_);
    return decoded_.get();
  }

  const Clip& clip_;
  const bool counts_;
  bool needs_rgb_ = false;
  FrameReader reader_{1};
  VideoDecoder decoder_;
  JpegDecoder jpeg_;
  Scaler scaler_;
  PixelCounter counter_;
  std::optional<DepthTable> depth_;
  Owned<AVFrame> decoded_ = own(av_frame_alloc());
  Owned<AVFrame> planes_ = own(av_frame_alloc());
  std::vector<uint8_t> pixels_;
};

bool has_even_sides(const PictureShape& shape) { return shape.height % 2 == 0 && shape.width % 2 == 0; }

bool can_hold(Coding coding, const PictureShape& shape) {
  if (coding == Coding::Raw) return true;
  if (is_lossy(coding)) return shape.dtype == DType::UInt8 && (shape.channels == 1 || shape.channels == 3);
  if (shape.dtype == DType::Float32) return shape.channels == 1;
  return interleaved_format(shape) != AV_PIX_FMT_NONE;
}

void require_room(Coding coding, const PictureShape& shape) {
  if (can_hold(coding, shape)) return;
  throw Error(ErrorKind::Unsupported, "{} cannot hold pictures of {}", to_string(coding), describe(shape))
      .advise(fmt::format("Use --codec {} for this camera.", can_hold(Coding::Png, shape) ? "png" : "raw"));
}

/// For codings that need every picture to have it.
PictureShape common_shape(const Clip& clip) { return clip.size() > 0 ? shape_of_frame(clip, 0) : clip.shape(); }

/// Calls `work(frame, shape)` for each frame of the piece.
template <typename Work>
void for_frames(const Clip& clip, const ClipPiece& piece, bool needs_one_shape, const Work& work) {
  const PictureShape first = needs_one_shape ? common_shape(clip) : PictureShape();
  for (int64_t frame = piece.first; frame < piece.first + piece.count; ++frame) {
    check_interrupt();
    within_frame(clip, frame, [&] {
      const PictureShape shape = shape_of_frame(clip, frame);
      if (needs_one_shape && shape != first) {
        throw Error(ErrorKind::Unsupported, "the pictures change from {} to {}", describe(first), describe(shape))
            .advise("Give them one size with --resize, or keep them as jpeg or png.");
      }
      work(frame, shape);
    });
  }
}

Clip to_stills(FrameSource& source, const ClipPiece& piece, const EncoderSettings& settings) {
  const Clip& clip = source.clip();
  const Coding coding = settings.coding;
  JpegEncoder jpeg(settings.jpeg_quality);
  const auto encode = [&](int64_t frame, const PictureShape& shape) {
    if (coding == Coding::Png) return encode_png(source.pixels(frame, shape), shape);
    if (coding == Coding::Tiff) return encode_tiff(source.pixels(frame, shape), shape);
    if (coding == Coding::Raw) {
      Bytes pixels = allocate_bytes(shape.byte_size());
      source.read(frame, shape, packed_canvas(pixels->mutable_data(), shape));
      return pixels;
    }
    // TurboJPEG reads planes as if their sides were even.
    const bool stays_yuv = is_lossy(clip.coding()) && source.may_have_planes(shape) && has_even_sides(shape);
    return stays_yuv ? jpeg.encode(source.planes(frame, shape, AV_PIX_FMT_YUV420P, AVCOL_RANGE_JPEG))
                     : jpeg.encode(source.pixels(frame, shape), shape);
  };
  std::vector<Bytes> stills;
  for_frames(clip, piece, coding == Coding::Raw, [&](int64_t frame, const PictureShape& shape) {
    require_room(coding, shape);
    stills.push_back(encode(frame, shape));
  });
  return Clip::of_stills(coding, coding == Coding::Raw ? common_shape(clip) : clip.shape(), std::move(stills));
}

AVPixelFormat colour_format(const EncoderSettings& settings, const PictureShape& shape) {
  require_room(settings.coding, shape);
  if (settings.pixel_format.empty()) {
    const bool needs_even_sides = settings.coding == Coding::H264 || settings.coding == Coding::Hevc;
    return needs_even_sides && !has_even_sides(shape) ? AV_PIX_FMT_YUV444P : AV_PIX_FMT_YUV420P;
  }
  const AVPixelFormat format = av_get_pix_fmt(settings.pixel_format.c_str());
  if (format != AV_PIX_FMT_NONE) return format;
  throw Error(ErrorKind::Unsupported, "FFmpeg does not know the pixel format '{}'", settings.pixel_format);
}

AVPixelFormat depth_format(const PictureShape& shape) {
  if (shape.channels == 1 && shape.dtype != DType::UInt8) return AV_PIX_FMT_GRAY12;
  throw Error(ErrorKind::Unsupported, "a depth video cannot hold pictures of {}", describe(shape));
}

Clip to_video(FrameSource& source, const ClipPiece& piece, EncoderSettings settings) {
  const Clip& clip = source.clip();
  const PictureShape shape = common_shape(clip);
  const std::optional<DepthScale> depth = settings.depth_scale ? settings.depth_scale : clip.depth_scale();
  if (depth) settings = {.coding = Coding::Hevc, .fps = settings.fps, .gop = settings.gop};
  if (clip.size() == 0) return Clip::of_video(empty_video(settings), shape, {}, depth);

  const AVPixelFormat format = depth ? depth_format(shape) : colour_format(settings, shape);
  VideoEncoder encoder(settings, format, shape.height, shape.width);
  for_frames(clip, piece, /*needs_one_shape=*/true, [&](int64_t frame, const PictureShape& /*same*/) {
    encoder.add(depth ? source.codes(frame, shape, *depth) : source.planes(frame, shape, format, AVCOL_RANGE_MPEG));
  });
  std::vector<int64_t> frames(piece.count);
  std::iota(frames.begin(), frames.end(), 0);
  return Clip::of_video(encoder.finish(sound_of(clip, settings.fps)), shape, std::move(frames), depth);
}

}  // namespace

Clip recode(const Clip& clip, const EncoderSettings& settings, PixelHistogram* seen) {
  return recode_piece(clip, {0, clip.size()}, settings, seen);
}

Clip recode_piece(const Clip& clip, const ClipPiece& piece, const EncoderSettings& settings, PixelHistogram* seen) {
  return within(clip.place(), [&] {
    FrameSource source(clip, seen != nullptr);
    const Clip coded =
        is_video(settings.coding) ? to_video(source, piece, settings) : to_stills(source, piece, settings);
    if (seen != nullptr) seen->merge(source.histogram());
    return coded.found_at(clip.place());
  });
}

std::string codec_versions() {
  const std::string_view tiff = split(TIFFGetVersion(), '\n').front();
  return fmt::format("FFmpeg {}, libpng {}, libtiff {}", av_version_info(), png_get_libpng_ver(nullptr),
                     split(tiff, ' ').back());
}

}  // namespace robospool
