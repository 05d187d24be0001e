#pragma once

// JPEG, PNG and TIFF. Every header is checked against our limits, and decoding gives the header's own shape.

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "media/ffmpeg.h"
#include "media/frame_reader.h"

namespace robospool {

/// By its signature. Throws for any other kind of file.
Coding still_coding(std::string_view file);

PictureShape png_shape(std::string_view file);
/// Into rows without gaps.
void decode_png(std::string_view file, void* pixels);
/// One channel of Float32 is stored as the bytes of RGBA.
Bytes encode_png(const void* pixels, const PictureShape& shape);

PictureShape tiff_shape(std::string_view file);
/// Into rows without gaps.
void decode_tiff(std::string_view file, void* pixels);
Bytes encode_tiff(const void* pixels, const PictureShape& shape);

struct JpegHeader {
  PictureShape shape;
  AVPixelFormat planes;  // How its YUV samples lie; none if it has other samples or FFmpeg has no name for them.
};

struct TurboJpegDeleter {
  void operator()(void* handle) const;
};

class JpegDecoder {
 public:
  JpegHeader header(std::string_view file);
  /// To 1, 3 or 4 channels. The canvas has the picture's size.
  void decode(std::string_view file, const Canvas& canvas, int channels);
  /// To its YUV planes, in full range. It leaves out detail that a picture of `height` x `width` could not show, and
  /// returns how many times smaller that made each side.
  int decode_planes(std::string_view file, const JpegHeader& header, int height, int width, AVFrame& planes);

 private:
  void* handle();
  void check(int status, std::string_view file);

  std::unique_ptr<void, TurboJpegDeleter> handle_;
};

/// Writes baseline 4:2:0.
class JpegEncoder {
 public:
  explicit JpegEncoder(int quality);

  /// From 1 or 3 channels of UInt8.
  Bytes encode(const void* pixels, const PictureShape& shape);
  /// From full-range YUV 4:2:0.
  Bytes encode(const AVFrame& planes);

 private:
  template <typename Compress>
  Bytes compress(int height, int width, const Compress& call);

  int quality_;
  std::unique_ptr<void, TurboJpegDeleter> handle_;
  std::vector<uint8_t> buffer_;
};

}  // namespace robospool
