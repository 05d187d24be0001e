#include "media/sound.h"

#include <algorithm>
#include <cmath>

#include "media/ffmpeg.h"

namespace robospool {
namespace {

/// How far a picture may drift from its sound, beyond the length of a frame.
constexpr double kLipSyncSeconds = 0.1;

bool stays_in_step(const Clip& clip, double fps) {
  const Video& video = *clip.video();
  const int64_t last = video.frame_count() - 1;
  const double period = last > 0 ? (video.time_of(last) - video.time_of(0)) / static_cast<double>(last) : 0;
  const double tolerance = kLipSyncSeconds + std::max(period, 1 / fps);
  const double start = video.time_of(clip.source_frame(0));
  for (int64_t i = 1; i < clip.size(); ++i) {
    if (std::abs(video.time_of(clip.source_frame(i)) - start - static_cast<double>(i) / fps) > tolerance) return false;
  }
  return true;
}

}  // namespace

SoundSpan sound_of(const Clip& clip, double fps) {
  if (!clip.has_sound() || clip.size() == 0) return {};
  const Video& video = *clip.video();
  SoundSpan span = video.sound();
  span.start += video.time_of(clip.source_frame(0));
  if (clip.source_frame(clip.size() - 1) != video.frame_count() - 1) {
    span.end = std::min(span.end, span.start + static_cast<double>(clip.size()) / fps);
  }
  return span;
}

void require_sound_survives(const Clip& clip, Coding coding, double fps) {
  if (!clip.has_sound() || clip.size() == 0) return;
  const auto refusal = [&](std::string_view why) {
    return Error(ErrorKind::Unsupported, "its video has sound, which {}", why)
        .at(clip.place())
        .advise("Add --drop sound (in Python: drop=[\"sound\"]) to leave the sound out.");
  };
  if (!is_video(coding)) throw refusal(fmt::format("{} pictures cannot hold", to_string(coding)));
  for (const SoundTrack& track : clip.video()->sound().sound->tracks) {
    const AVCodecID codec = track.parameters->codec->codec_id;
    if (!fits_mp4(codec)) throw refusal(fmt::format("an MP4 file cannot hold as {}", avcodec_get_name(codec)));
  }
  if (!stays_in_step(clip, fps)) throw refusal("would be out of step with the pictures that are written");
}

}  // namespace robospool
