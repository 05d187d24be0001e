#include "jobs/check/picture_check.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/interrupt.h"
#include "base/text.h"
#include "media/frame_reader.h"
#include "media/video.h"
#include "model/channel_order.h"

namespace robospool {
namespace {

constexpr int64_t kFramesToJudge = 10;
constexpr double kFrozenSeconds = 1;
constexpr int kThumbnailSide = 64;
/// How far a video codec lets one picture drift, in levels of 255.
constexpr int kCodecDrift = 2;
/// A cut lies this near to an end, changes the average pixel this much, and dwarfs every other change.
constexpr int64_t kEdgeFrames = 3;
constexpr double kCutLevels = 12;
constexpr double kCutOverUsual = 4;

struct SwappedCamera {
  std::string_view dataset;
  std::string_view camera;
};

/// The Open X-Embodiment cameras that were published as BGR.
constexpr auto kSwappedCameras = std::to_array<SwappedCamera>({
    {"berkeley_autolab_ur5", "observation.images.hand_image"},
    {"berkeley_fanuc_manipulation", "observation.images.image"},
    {"berkeley_fanuc_manipulation", "observation.images.wrist_image"},
    {"stanford_hydra_dataset_converted_externally_to_rlds", "observation.images.image"},
    {"stanford_hydra_dataset_converted_externally_to_rlds", "observation.images.wrist_image"},
    {"utaustin_mutex", "observation.images.image"},
    {"utaustin_mutex", "observation.images.wrist_image"},
});

using Thumbnail = std::vector<uint8_t>;

struct Change {
  int most = 0;
  double mean = 0;
};

Change change_between(std::span<const uint8_t> before, std::span<const uint8_t> after) {
  int most = 0;
  int64_t sum = 0;
  for (size_t i = 0; i < before.size(); ++i) {
    const int difference = std::abs(before[i] - after[i]);
    most = std::max(most, difference);
    sum += difference;
  }
  return {most, static_cast<double>(sum) / static_cast<double>(before.size())};
}

bool is_one_colour(const Thumbnail& pixels, int tolerance) {
  const size_t pixel_bytes = pixels.size() / (kThumbnailSide * kThumbnailSide);
  for (size_t i = pixel_bytes; i < pixels.size(); ++i) {
    if (std::abs(pixels[i] - pixels[i % pixel_bytes]) > tolerance) return false;
  }
  return true;
}

/// One picture coded again and again gives key frames of one size, and next to nothing in between.
bool has_packets_of_one_picture(const Clip& clip) {
  const Video& video = *clip.video();
  const int64_t tiny = 32 + int64_t{video.height()} * video.width() / 8000;
  std::vector<int32_t> keys;
  int64_t large = 0;
  for (int64_t i = 0; i < clip.size(); ++i) {
    const Video::Packet& packet = video.packets()[video.packet_of(clip.source_frame(i))];
    if (packet.is_key) keys.push_back(packet.size);
    if (!packet.is_key && packet.size > tiny) ++large;
  }
  if (large > (clip.size() - std::ssize(keys)) / 10) return false;
  // The first may carry headers, and rate control takes a moment to settle.
  const auto later = std::span(keys).subspan((keys.size() + 1) / 2);
  return later.empty() || std::ranges::max(later) - std::ranges::min(later) <= std::ranges::min(later) / 200;
}

/// The frame that follows a cut near either end. `changes[i]` leads to frame i + 1.
std::optional<int64_t> cut_near_an_end(const std::vector<double>& changes) {
  if (std::ssize(changes) < kFramesToJudge) return std::nullopt;
  const double usual = std::ranges::max(std::span(changes).subspan(kEdgeFrames, changes.size() - 2 * kEdgeFrames));
  const auto largest = std::ranges::max_element(changes);
  if (*largest < kCutLevels || *largest < kCutOverUsual * usual) return std::nullopt;
  return largest - changes.begin() + 1;
}

}  // namespace

std::string packet_sizes_of(const Clip& video) {
  const std::vector<Video::Packet>& packets = video.video()->packets();
  std::string sizes(video.size() * sizeof(int32_t), '\0');
  for (int64_t i = 0; i < video.size(); ++i) {
    const int32_t size = packets[video.video()->packet_of(video.source_frame(i))].size;
    std::memcpy(&sizes[i * sizeof size], &size, sizeof size);
  }
  return sizes;
}

void PictureCheck::add(Place place, const Clip& clip, const Motion& motion) const {
  if (clip.size() == 0) return;
  place.file = clip.place().file;
  if (decodes_) return watch(std::move(place), clip, motion);
  if (clip.video() && clip.size() >= kFramesToJudge && has_packets_of_one_picture(clip) &&
      motion.moves({0, clip.size()})) {
    findings_.warn("camera-blank-or-frozen", place,
                   "its packets are those of a picture that never changes, while the robot moves; --deep makes sure");
  }
}

void PictureCheck::watch(Place place, const Clip& clip, const Motion& motion) const {
  const int tolerance = clip.video() && !clip.depth_scale() ? kCodecDrift : 0;
  FrameReader reader(1);
  Thumbnail current, previous, held;
  std::vector<double> changes;
  Stretch run, worst;
  bool is_blank = false;
  const auto end_run = [&] {
    const bool is_long = run.size() >= std::max<double>(kFramesToJudge, steps_in(kFrozenSeconds, info_));
    const bool is_whole = run.size() == clip.size();
    if ((!is_long && !is_whole) || run.size() <= worst.size()) return;
    const bool is_flat = is_one_colour(held, tolerance);
    if (!is_flat && !(run.size() >= kFramesToJudge && motion.moves(run))) return;
    worst = run;
    is_blank = is_flat;
  };
  for (int64_t frame = 0; frame < clip.size(); ++frame) {
    check_interrupt();
    const PictureShape shape = shape_of_frame(clip, frame);
    current.resize(PictureShape{kThumbnailSide, kThumbnailSide, shape.channels, shape.dtype}.byte_size());
    reader.read(clip, frame, {current.data(), kThumbnailSide, kThumbnailSide});
    changes.push_back(previous.size() == current.size() ? change_between(previous, current).mean : 0);
    if (held.size() != current.size() || change_between(held, current).most > tolerance) {
      end_run();
      run.first = frame;
      held = current;
    }
    run.end = frame + 1;
    std::swap(current, previous);
  }
  end_run();
  changes.erase(changes.begin());

  if (worst.size() > 0) {
    place.step = worst.first;
    findings_.warn("camera-blank-or-frozen", place, "it shows {} for {} of its {}",
                   is_blank ? "one flat colour" : "one picture, while the robot moves,", format_count(worst.size()),
                   counted(clip.size(), "step"));
  }
  if (const auto cut = cut_near_an_end(changes); cut && clip.video() && !clip.depth_scale()) {
    place.step = cut;
    findings_.warn("video-cut-shifted", place,
                   "the scene changes at once, as if the pictures {} were another episode's",
                   *cut <= kEdgeFrames ? "before this step" : "from this step on");
  }
}

void PictureCheck::conclude() const {
  for (const auto& [dataset, camera] : kSwappedCameras) {
    const auto position = dataset == info_.name ? info_.schema.find(camera) : std::nullopt;
    if (!position || info_.schema.features[*position].declaration(kChannelsSwapped) != nullptr) continue;
    findings_.warn("channel-order-swapped", {.feature = std::string(camera)},
                   "{} was published with red and blue exchanged here; `robospool view` shows whether this copy is",
                   dataset);
  }
}

}  // namespace robospool
