#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "media/video.h"

/// Video outside any container, as cameras stream it: a frame to a packet, and no B-frames. H.264 and HEVC have start
/// codes, and a packet of AV1 is a temporal unit.
namespace robospool {

/// Whether decoding can start at this packet: it has a key frame, and the parameters that its codec needs.
bool starts_bare_video(Coding coding, std::string_view packet);

struct BarePacket {
  int32_t size;
  bool is_key;
};

/// It holds no packet: `read` gives each when it is needed, on any thread. The first must start a video, and is decoded
/// to learn the size. The result is never copied into a file, only decoded. Throws Unsupported for B-frames.
std::shared_ptr<const Video> bare_video(Coding coding, std::span<const BarePacket> packets,
                                        std::function<Bytes(int64_t packet)> read);

}  // namespace robospool
