#pragma once

// Sound is never decoded. Its packets are copied along with the frames that they accompany.

#include <cstdint>
#include <memory>
#include <vector>

#include "media/clip.h"
#include "media/video.h"

namespace robospool {

struct SoundTrack {
  struct Packet {
    int64_t offset;
    int64_t pts;  // In ticks. It is negative for the encoder's priming, which is decoded but not heard.
    int32_t size;
    int32_t duration;
  };

  std::shared_ptr<const CodecParameters> parameters;
  /// In order of time.
  std::vector<Packet> packets;
};

struct Sound {
  std::shared_ptr<const PacketSource> source;
  std::vector<SoundTrack> tracks;
};

/// What is heard while a clip plays at `fps`. With the video's last frame goes all the sound that follows it.
SoundSpan sound_of(const Clip& clip, double fps);

/// Throws Unsupported, naming `--drop sound`, if the clip has sound that would not survive being written as `coding` at
/// `fps`.
void require_sound_survives(const Clip& clip, Coding coding, double fps);

}  // namespace robospool
