#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/dtype.h"

namespace robospool {

/// How a camera's pictures are stored.
enum class Coding { Raw, Jpeg, Png, Tiff, H264, Hevc, Av1, Mpeg4, Vp9, OtherVideo };

/// "raw", "jpeg", "png", "tiff", "h264", "hevc", "av1", "mpeg4", "vp9" or "video".
std::string_view to_string(Coding coding);
/// Also takes "jpg" and the MP4 tags (avc1, av01, hev1, hvc1, mp4v, vp09).
std::optional<Coding> parse_coding(std::string_view name);

inline bool is_video(Coding coding) { return coding >= Coding::H264; }
/// Whether coding pictures this way changes their pixels.
inline bool is_lossy(Coding coding) { return coding == Coding::Jpeg || is_video(coding); }

/// Decoded pixels are row-major [height, width, channels] of UInt8, UInt16 or Float32, in RGB(A) order.
/// In a declaration, -1 stands for a size that varies or is unknown.
struct PictureShape {
  int height = -1;
  int width = -1;
  int channels = 3;
  DType dtype = DType::UInt8;

  bool is_fixed() const { return height >= 0 && width >= 0 && channels >= 0; }
  int64_t byte_size() const { return int64_t{height} * width * channels * byte_width(dtype); }
  bool operator==(const PictureShape&) const = default;
};

/// How the 12-bit codes of a depth video stand for distances. Lengths are in metres.
/// Decoded, the pictures are UInt16 millimetres or Float32 metres, as the Clip's shape says.
struct DepthScale {
  double min = 0.01;
  double max = 10;
  double shift = 3.5;
  bool logarithmic = true;

  bool operator==(const DepthScale&) const = default;
};

}  // namespace robospool
