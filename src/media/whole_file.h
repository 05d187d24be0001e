#pragma once

// A video file of which a job keeps every frame, in order, need not be taken apart. The job marks its clips, and a
// writer may then clone the file in place of copying their packets.

#include <memory>

#include "base/output.h"
#include "media/video.h"

namespace robospool {

/// Whether it is a local MP4 file without sound, large enough for cloning to matter. This reads nothing.
bool may_be_cloned(const Video& video);

/// The same video, marked. Null unless its file is whole, hides no frame and shows frame n at n / fps.
std::shared_ptr<const Video> marked_as_kept_whole(const Video& video, double fps);
bool is_kept_whole(const Video& video);

/// The bytes of all its packets.
int64_t packet_bytes_of(const Video& video);
void clone_video(const Video& video, const LocalPath& to);

}  // namespace robospool
