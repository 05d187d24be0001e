#pragma once

#include "media/video.h"

namespace robospool {

inline std::shared_ptr<const Video> salvage_video(const Path& path) { return Video::salvage(path); }

}  // namespace robospool
