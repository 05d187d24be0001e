#pragma once

#include <string>

#include "base/bytes.h"
#include "formats/log/messages/value.h"
#include "media/coding.h"

/// Messages that hold a picture: raw, a still, compressed depth, or a packet of video.
namespace robospool::logs {

struct PictureForm {
  Coding coding = Coding::Raw;
  /// Of video, the size is not known here.
  PictureShape shape;
  /// "mm" or "m" where the encoding is one of depth.
  std::string depth_unit;

  bool operator==(const PictureForm&) const = default;
};

/// It goes by the fields, so that ROS's, Foxglove's and custom types are all served.
bool holds_picture(const Type& type);

/// Decodes no pixel. Throws Corrupt for a damaged message, and Unsupported for an encoding that is not read.
PictureForm form_of_picture(const Value& message);

/// The frame as a Clip of that form takes it: the stored bytes where they will do, else plain RGB, grey or depth.
Bytes frame_of_picture(const Value& message, const Bytes& payload);

}  // namespace robospool::logs
