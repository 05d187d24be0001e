#include <algorithm>
#include <cstring>

#include <turbojpeg.h>

#include "media/pixels.h"
#include "media/still_codecs.h"

namespace robospool {
namespace {

/// With the default smooth upsampling, these give Pillow's pixels.
constexpr int kDecodeFlags = TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS;
constexpr int kEncodeFlags = TJFLAG_ACCURATEDCT | TJFLAG_NOREALLOC;

const uint8_t* data_of(std::string_view file) { return reinterpret_cast<const uint8_t*>(file.data()); }

int pixel_layout(int channels) { return channels == 1 ? TJPF_GRAY : channels == 3 ? TJPF_RGB : TJPF_RGBA; }

AVPixelFormat plane_layout(int subsampling) {
  switch (subsampling) {
    case TJSAMP_420:
      return AV_PIX_FMT_YUV420P;
    case TJSAMP_422:
      return AV_PIX_FMT_YUV422P;
    case TJSAMP_440:
      return AV_PIX_FMT_YUV440P;
    case TJSAMP_444:
      return AV_PIX_FMT_YUV444P;
    default:
      return AV_PIX_FMT_NONE;
  }
}

/// Warnings that real cameras' files cause. Padding before a marker can also follow damage, which JPEG has no checksum
/// to tell from it.
bool is_harmless(std::string_view warning) {
  const auto quirks = {"extraneous bytes", "JFIF revision", "Invalid SOS parameters", "Adobe color transform"};
  return std::ranges::any_of(quirks, [&](const char* quirk) { return warning.find(quirk) != warning.npos; });
}

/// Only the first warning is reported, so a harmless one could hide that the file is cut short.
bool has_ending(std::string_view file) {
  const size_t end = file.rfind("\xFF\xD9");
  return end != file.npos && end > file.rfind("\xFF\xDA");
}

}  // namespace

void TurboJpegDeleter::operator()(void* handle) const { tjDestroy(handle); }

void* JpegDecoder::handle() {
  if (!handle_) handle_.reset(tjInitDecompress());
  if (!handle_) throw std::bad_alloc();
  return handle_.get();
}

void JpegDecoder::check(int status, std::string_view file) {
  if (status == 0) return;
  const bool is_warning = tjGetErrorCode(handle()) == TJERR_WARNING;
  std::string why = tjGetErrorStr2(handle());
  if (is_warning && is_harmless(why)) {
    if (has_ending(file)) return;
    why = "it is cut short";
  }
  handle_.reset();  // It may be stuck in the middle of this file.
  throw damaged_still(Coding::Jpeg, why);
}

JpegHeader JpegDecoder::header(std::string_view file) {
  int width = 0, height = 0, subsampling = -1, colours = -1;
  const int status = tjDecompressHeader3(handle(), data_of(file), file.size(), &width, &height, &subsampling, &colours);
  if (width < 1 || height < 1) {  // With a size, the failure is at worst a subsampling that has no name.
    check(status, file);
    throw damaged_still(Coding::Jpeg, "it holds no picture");
  }
  check_picture_size(height, width);
  if (colours == TJCS_CMYK || colours == TJCS_YCCK) throw Error(ErrorKind::Unsupported, "CMYK pictures are not read");
  return {{height, width, colours == TJCS_GRAY ? 1 : 3},
          colours == TJCS_YCbCr ? plane_layout(subsampling) : AV_PIX_FMT_NONE};
}

void JpegDecoder::decode(std::string_view file, const Canvas& canvas, int channels) {
  check(tjDecompress2(handle(), data_of(file), file.size(), row_of(canvas, 0), canvas.width,
                      static_cast<int>(canvas.row_bytes), canvas.height, pixel_layout(channels), kDecodeFlags),
        file);
}

int JpegDecoder::decode_planes(std::string_view file, const JpegHeader& header, int height, int width,
                               AVFrame& planes) {
  tjscalingfactor scale{1, 1};
  while (scale.denom < 8 && 2 * scale.denom * height <= header.shape.height &&
         2 * scale.denom * width <= header.shape.width) {
    scale.denom *= 2;
  }
  reserve_frame(planes, header.planes, TJSCALED(header.shape.height, scale), TJSCALED(header.shape.width, scale));
  planes.color_range = AVCOL_RANGE_JPEG;
  check(tjDecompressToYUVPlanes(handle(), data_of(file), file.size(), planes.data, planes.width, planes.linesize,
                                planes.height, kDecodeFlags),
        file);
  return scale.denom;
}

JpegEncoder::JpegEncoder(int quality) : quality_(quality), handle_(tjInitCompress()) {
  if (!handle_) throw std::bad_alloc();
}

template <typename Compress>
Bytes JpegEncoder::compress(int height, int width, const Compress& call) {
  unsigned long size = tjBufSize(width, height, TJSAMP_420);
  buffer_.resize(size);
  uint8_t* out = buffer_.data();
  if (call(&out, &size) != 0) {
    throw Error(ErrorKind::Unsupported, "the picture cannot be encoded as JPEG: {}", tjGetErrorStr2(handle_.get()));
  }
  Bytes file = allocate_bytes(static_cast<int64_t>(size));
  std::memcpy(file->mutable_data(), out, size);
  return file;
}

Bytes JpegEncoder::encode(const void* pixels, const PictureShape& shape) {
  return compress(shape.height, shape.width, [&](uint8_t** out, unsigned long* size) {
    return tjCompress2(handle_.get(), static_cast<const uint8_t*>(pixels), shape.width, 0, shape.height,
                       pixel_layout(shape.channels), out, size, shape.channels == 1 ? TJSAMP_GRAY : TJSAMP_420,
                       quality_, kEncodeFlags);
  });
}

Bytes JpegEncoder::encode(const AVFrame& planes) {
  const uint8_t* data[] = {planes.data[0], planes.data[1], planes.data[2]};
  return compress(planes.height, planes.width, [&](uint8_t** out, unsigned long* size) {
    return tjCompressFromYUVPlanes(handle_.get(), data, planes.width, planes.linesize, planes.height, TJSAMP_420, out,
                                   size, quality_, kEncodeFlags);
  });
}

}  // namespace robospool
