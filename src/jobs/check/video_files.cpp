#include "jobs/check/video_files.h"

#include <algorithm>

#include "base/text.h"
#include "media/stream_description.h"

namespace robospool {
namespace {

constexpr int64_t kEpisodesDescribed = 4;

}  // namespace

VideoFileCheck::VideoFileCheck(const Dataset& dataset, bool thorough, Findings& findings)
    : schema_(dataset.schema()),
      episodes_(dataset.size()),
      stride_(thorough ? 1 : 1 + episodes_ / kEpisodesDescribed),
      findings_(findings) {}

VideoFileCheck::Description VideoFileCheck::decoded_description(const Clip& clip) {
  const std::string& file = clip.video()->file_name();
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = decoded_.find(file); known != decoded_.end()) return known->second;
  }
  Description description;
  try {
    description[Property::PixelFormat] = "has the pixel format " + clip.video()->pixel_format();
    if (const auto stream = stride_ == 1 ? describe_stream(clip.video(), 0) : std::nullopt) {
      description[Property::Colours] = fmt::format("is in {} with the {} range", stream->is_bt709 ? "BT.709" : "BT.601",
                                                   stream->is_full_range ? "full" : "limited");
    }
  } catch (const Error& error) {
    // Decoding the episodes tells of the damage, and where it is.
    if (!is_about_the_data(error)) throw;
    description.clear();
  }
  const std::lock_guard lock(mutex_);
  return decoded_[file] = description;
}

void VideoFileCheck::add(int64_t number, const Episode& episode) {
  for (size_t i = 0; i < episode.columns.size(); ++i) {
    const Clip& clip = episode.columns[i].clip;
    if (!clip.video() || clip.video()->file_name().empty()) continue;
    const Video& video = *clip.video();
    Description description =
        number % stride_ == 0 || number + 1 == episodes_ ? decoded_description(clip) : Description();
    description[Property::Codec] = fmt::format("is {}", to_string(video.coding()));
    description[Property::Orientation] =
        video.orientation() == Orientation() ? "is stored upright" : "has a flag that turns it";
    description[Property::Sound] = video.has_sound() ? "has sound" : "has no sound";
    const std::lock_guard lock(mutex_);
    for (const auto& [property, value] : description) seen_[{i, property}][value][number] = video.file_name();
  }
}

void VideoFileCheck::conclude() const {
  std::optional<size_t> reported;
  for (const auto& [key, values] : seen_) {
    const auto& [camera, property] = key;
    // The later properties may follow from the first that differs.
    if (values.size() < 2 || reported == camera) continue;
    reported = camera;
    const auto usual = std::ranges::max_element(
        values, {}, [](const auto& one) { return std::pair(one.second.size(), -one.second.begin()->first); });
    for (const auto& [value, files] : values) {
      if (value == usual->first) continue;
      for (const auto& [episode, file] : files) {
        findings_.add({.code = "video-files-differ",
                       .message = fmt::format("this video {}, but that of episode {} {}", value,
                                              usual->second.begin()->first, usual->first),
                       .place = {.file = file, .episode = episode, .feature = schema_.features[camera].name},
                       .repair = property == Property::Sound ? "Leave it out with convert --drop sound." : ""});
      }
    }
  }
}

}  // namespace robospool
