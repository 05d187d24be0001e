#pragma once

#include <string>

#include "media/clip.h"
#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

/// The size of each frame's packet, as bytes to compare. Two videos that agree in these are the same video.
std::string packet_sizes_of(const Clip& video);

/// The cameras of datasets that are known to have been published with red and blue exchanged.
void check_channel_order(const DatasetInfo& info, Findings& findings);

}  // namespace robospool
