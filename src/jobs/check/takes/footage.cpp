#include "jobs/check/takes/footage.h"

#include <algorithm>
#include <cmath>

#include "base/interrupt.h"
#include "media/frame_reader.h"
#include "media/video.h"

namespace robospool::takes {
namespace {

constexpr size_t kThumbnailPixels = kThumbnailSide * kThumbnailSide;

/// Sums RGB thumbnails into a Look.
class LookMaker {
 public:
  void add(std::span<const uint8_t> pixels) {
    ++count_;
    for (size_t i = 0; i < pixels.size(); ++i) sums_[i] += pixels[i];
    for (size_t i = 0; i < kThumbnailPixels; ++i) {
      const int64_t light = pixels[3 * i] + pixels[3 * i + 1] + pixels[3 * i + 2];
      squares_[i] += light * light;
    }
  }

  std::optional<Look> look() const {
    constexpr double kMovingLevels = 8;
    constexpr int kCellSide = kThumbnailSide / 8;
    constexpr double kCellPixels = kCellSide * kCellSide;
    if (count_ == 0) return std::nullopt;
    const auto count = static_cast<double>(count_);
    std::array<double, 3 * Look::kCells> colours{};
    std::array<double, Look::kCells> unrest{};
    Look look{};
    for (size_t i = 0; i < kThumbnailPixels; ++i) {
      const size_t cell = i / kThumbnailSide / kCellSide * 8 + i % kThumbnailSide / kCellSide;
      double light = 0;
      for (size_t channel = 0; channel < 3; ++channel) {
        colours[3 * cell + channel] += sums_[3 * i + channel] / count;
        light += sums_[3 * i + channel] / count;
      }
      const double deviation = std::sqrt(std::max(0.0, squares_[i] / count - light * light)) / 3;
      unrest[cell] += deviation;
      if (deviation > kMovingLevels) look.moving_share += 1.0F / kThumbnailPixels;
    }
    const auto to_level = [](double sum) { return static_cast<uint8_t>(std::lround(sum / kCellPixels)); };
    std::ranges::transform(colours, look.colours.begin(), to_level);
    std::ranges::transform(unrest, look.unrest.begin(), to_level);
    return look;
  }

 private:
  int64_t count_ = 0;
  std::vector<int64_t> sums_ = std::vector<int64_t>(3 * kThumbnailPixels);
  std::vector<int64_t> squares_ = std::vector<int64_t>(kThumbnailPixels);
};

Footage::Picture describe_thumbnail(std::span<const uint8_t> pixels) {
  const size_t pixel_bytes = pixels.size() / kThumbnailPixels;
  Footage::Picture picture;
  int64_t sum = 0;
  for (size_t channel = 0; channel < pixel_bytes; ++channel) {
    int min = 255, max = 0;
    for (size_t i = channel; i < pixels.size(); i += pixel_bytes) {
      min = std::min<int>(min, pixels[i]);
      max = std::max<int>(max, pixels[i]);
      sum += pixels[i];
    }
    picture.contrast = std::max(picture.contrast, max - min);
  }
  picture.brightness = static_cast<double>(sum) / static_cast<double>(pixels.size());
  return picture;
}

void decode_into(Footage& footage, const Clip& clip) {
  FrameReader reader(1);
  LookMaker maker;
  std::vector<uint8_t> current, previous;
  for (int64_t frame = 0; frame < clip.size(); ++frame) {
    check_interrupt();
    const PictureShape shape = shape_of_frame(clip, frame);
    current.resize(PictureShape{kThumbnailSide, kThumbnailSide, shape.channels, shape.dtype}.byte_size());
    reader.read(clip, frame, {current.data(), kThumbnailSide, kThumbnailSide});
    Footage::Picture& picture = footage.pictures.emplace_back(describe_thumbnail(current));
    if (previous.size() == current.size()) {
      picture.change = change_between(previous, current);
    } else if (frame > 0) {
      picture.change.most = 255;
    }
    if (footage.has_levels && current.size() == 3 * kThumbnailPixels) maker.add(current);
    std::swap(current, previous);
  }
  footage.look = maker.look();
}

}  // namespace

Change change_between(std::span<const uint8_t> before, std::span<const uint8_t> after) {
  int most = 0, sum = 0, shift = 0;
  for (size_t i = 0; i < before.size(); ++i) {
    const int difference = after[i] - before[i];
    most = std::max(most, std::abs(difference));
    sum += std::abs(difference);
    shift += difference;
  }
  const auto count = static_cast<double>(before.size());
  return {most, sum / count, shift / count};
}

Footage footage_of(const Clip& clip, bool has_levels, bool decodes) {
  Footage footage{.has_levels = has_levels};
  if (const Video* video = clip.video().get()) {
    footage.empty_packet = 32 + int64_t{video->height()} * video->width() / 8000;
    footage.packets.reserve(clip.size());
    for (int64_t i = 0; i < clip.size(); ++i) {
      const Video::Packet& packet = video->packets()[video->packet_of(clip.source_frame(i))];
      footage.packets.push_back({packet.size, packet.is_key});
    }
  }
  if (decodes) decode_into(footage, clip);
  return footage;
}

}  // namespace robospool::takes
