#pragma once

#include <optional>
#include <string>

#include "media/video.h"

namespace robospool {

/// What somebody else's decoder must be told to show a video's packets as we would.
struct StreamDescription {
  /// As in RFC 6381: "avc1.64001e", "av01.0.04M.08".
  std::string codec;
  /// The avcC record. AV1 needs none.
  std::string configuration;
  bool is_bt709 = false;
  bool is_full_range = false;
};

/// Empty unless the video is H.264 or AV1 from a file, upright, in BT.601 or BT.709. The colours are those of `frame`,
/// which it decodes.
std::optional<StreamDescription> describe_stream(const std::shared_ptr<const Video>& video, int64_t frame);

}  // namespace robospool
