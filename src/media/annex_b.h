#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "media/video.h"

/// H.264 and HEVC outside any container, as cameras stream them: a frame to a packet, with start codes and no B-frames.
namespace robospool {

/// Whether decoding can start at this packet: it has a key frame and the parameter sets.
bool starts_annex_b_video(Coding coding, std::string_view packet);

/// The first packet must start a video. Its frame is decoded, to learn the size. The result is never copied into a
/// file, only decoded. Throws Unsupported for B-frames.
std::shared_ptr<const Video> annex_b_video(Coding coding, std::span<const Bytes> packets);

}  // namespace robospool
