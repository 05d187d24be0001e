#pragma once

#include <array>
#include <cstdint>

#include "media/ffmpeg.h"
#include "media/frame_reader.h"

namespace robospool {

inline constexpr int kTopDepthCode = 4095;

/// The codes in a depth video's picture, as 16-bit words. Throws unless they have 12 bits.
Canvas depth_codes(const AVFrame& picture);

/// The 12-bit code nearest to each distance, from UInt16 millimetres or Float32 metres, as LeRobot quantises them.
void encode_depth(const Canvas& distances, DType dtype, const DepthScale& scale, const Canvas& codes);

/// The distance for each code, by LeRobot's arithmetic.
class DepthTable {
 public:
  explicit DepthTable(const DepthScale& scale);

  const DepthScale& scale() const { return scale_; }
  /// To UInt16 millimetres or Float32 metres, from the nearest pixel.
  void decode(const Canvas& codes, const Canvas& to, const PictureShape& shape) const;

 private:
  DepthScale scale_;
  std::array<float, kTopDepthCode + 1> metres_;
  std::array<uint16_t, kTopDepthCode + 1> millimetres_;
};

}  // namespace robospool
