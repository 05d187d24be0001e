#pragma once

#include "media/clip.h"

namespace robospool {

/// The same pictures, with the video packets that they need read into memory in one go. Stills are left as they are,
/// and sound is left out.
Clip with_packets_held(const Clip& clip);

}  // namespace robospool
