#pragma once

#include <memory>
#include <vector>

#include "base/file.h"
#include "media/sound.h"
#include "media/video.h"

namespace robospool {

struct Mp4Table {
  std::shared_ptr<const CodecParameters> parameters;
  std::vector<Video::Packet> packets;  // `frame` is -1 if hidden, else 0.
  std::vector<SoundTrack> sound;
};

/// The sample tables of a file's first video track and of its audio tracks. No packet's bytes are read. If the file
/// `may_be_cut` short, the table ends with its last whole group of pictures.
Mp4Table read_mp4_table(const File& file, bool may_be_cut = false);

}  // namespace robospool
