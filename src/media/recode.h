#pragma once

#include <optional>
#include <string>

#include "media/clip.h"
#include "media/pixel_histogram.h"

namespace robospool {

struct EncoderSettings {
  Coding coding = Coding::H264;
  double fps = 30;
  /// Video quality. The default is 21 for HEVC, 30 for AV1, 24 for VP9, and a quantiser: 24 for H.264, 3 for MPEG-4.
  std::optional<int> crf;
  /// Frames from one key frame to the next.
  int gop = 2;
  /// The encoder's own name for its effort. The default is "superfast" for H.264, "veryfast" for HEVC, 9 for AV1.
  std::string preset;
  int jpeg_quality = 95;
  /// FFmpeg's name for the video's pixel format. The default is yuv420p, or yuv444p where a side is odd.
  std::string pixel_format;
  /// Makes a depth video with this scale, of any camera with one channel of distances.
  std::optional<DepthScale> depth_scale;
};

/// Decodes a clip, applies its transforms, and codes it anew, into memory, on this thread alone. Video comes out
/// cleanly cut, upright, with the clip's sound, as BT.601 in limited range. Between JPEG and video the pictures stay in
/// YUV. A depth video that stays video keeps its codes exactly. Throws Unsupported where the coding cannot hold the
/// clip's channels or dtype. `seen`, if given, receives a sample of the pixels that go in.
Clip recode(const Clip& clip, const EncoderSettings& settings, PixelHistogram* seen = nullptr);

/// The versions of the libraries whose output depends on them, as one line.
std::string codec_versions();

}  // namespace robospool
