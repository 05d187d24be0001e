#include "media/clip.h"

#include <algorithm>

#include "base/file.h"
#include "media/pixels.h"
#include "media/video.h"

namespace robospool {
namespace {

void require_frames(int64_t first, int64_t count, int64_t size) {
  if (first >= 0 && count >= 0 && count <= size - first) return;
  throw Error(ErrorKind::Usage, "{} frames from frame {} on were asked of a clip that has {}", count, first, size);
}

/// The one transform that does the work of two in a row, if there is any.
std::optional<Transform> as_one(const Transform& first, const Transform& second) {
  if (first.index() != second.index()) return std::nullopt;
  if (const auto* orientation = std::get_if<Orientation>(&first))
    return orientation->then(std::get<Orientation>(second));
  const auto* resize = std::get_if<Resize>(&first);
  if (resize != nullptr && !resize->pads && !std::get<Resize>(second).pads) return second;
  return std::nullopt;
}

/// A frame of an open GOP needs the group before its own, and the decoder may start one earlier still.
constexpr int kKeysBefore = 3;

}  // namespace

Clip Clip::of_stills(Coding coding, const PictureShape& shape, int64_t count, FrameBytes bytes) {
  Clip clip;
  clip.coding_ = coding;
  clip.stored_shape_ = shape;
  clip.stills_ = std::make_shared<const FrameBytes>(std::move(bytes));
  clip.size_ = count;
  return clip;
}

Clip Clip::of_stills(Coding coding, const PictureShape& shape, std::vector<Bytes> frames) {
  const int64_t count = std::ssize(frames);
  return of_stills(coding, shape, count, [frames = std::move(frames)](int64_t frame) { return frames[frame]; });
}

Clip Clip::of_video(std::shared_ptr<const Video> video, const PictureShape& shape, std::vector<int64_t> frames,
                    std::optional<DepthScale> depth) {
  for (const int64_t frame : frames) require_frames(frame, 1, video->frame_count());
  Clip clip;
  clip.coding_ = video->coding();
  clip.stored_shape_ = shape;
  clip.video_ = std::move(video);
  clip.depth_scale_ = depth;
  clip.select(std::move(frames));
  return clip;
}

void Clip::select(std::vector<int64_t> frames) {
  const auto jumps = [](int64_t before, int64_t after) { return after != before + 1; };
  const bool consecutive = std::ranges::adjacent_find(frames, jumps) == frames.end();
  size_ = std::ssize(frames);
  first_ = consecutive && size_ > 0 ? frames.front() : 0;
  frames_ = consecutive ? nullptr : std::make_shared<const std::vector<int64_t>>(std::move(frames));
}

PictureShape Clip::shape() const {
  PictureSize size{stored_shape_.height, stored_shape_.width};
  for (const Transform& transform : transforms_) size = size_after(transform, size);
  return {size.height, size.width, stored_shape_.channels, stored_shape_.dtype};
}

Clip Clip::take(std::span<const int64_t> positions) const {
  std::vector<int64_t> frames;
  frames.reserve(positions.size());
  for (const int64_t position : positions) {
    require_frames(position, 1, size_);
    frames.push_back(source_frame(position));
  }
  Clip clip = *this;
  clip.select(std::move(frames));
  return clip;
}

Clip Clip::slice(int64_t first, int64_t count) const {
  require_frames(first, count, size_);
  Clip clip = *this;
  clip.first_ += first;
  clip.size_ = count;
  return clip;
}

Clip Clip::transformed(const Transform& transform) const {
  Clip clip = *this;
  if (std::holds_alternative<SwapChannels>(transform)) {
    clip.swaps_channels_ = !swaps_channels_;
    return clip;
  }
  Transform next = transform;
  if (const auto joined = transforms_.empty() ? std::nullopt : as_one(transforms_.back(), next)) {
    next = *joined;
    clip.transforms_.pop_back();
  }
  const PictureSize before{clip.shape().height, clip.shape().width};
  const PictureSize after = size_after(next, before);
  if (const auto* orientation = std::get_if<Orientation>(&next)) {
    if (!orientation->is_identity()) clip.transforms_.push_back(next);
    return clip;
  }
  if (after.height < 1 || after.width < 1) {
    throw Error(ErrorKind::Usage, "pictures cannot have the size {}x{}", after.height, after.width);
  }
  check_picture_size(after.height, after.width);
  if (after != before) clip.transforms_.push_back(next);
  return clip;
}

Clip Clip::without_sound() const {
  Clip clip = *this;
  clip.is_muted_ = true;
  return clip;
}

Clip Clip::moved_to(std::shared_ptr<const Video> video, std::vector<int64_t> frames) const {
  Clip clip = *this;
  clip.video_ = std::move(video);
  clip.select(std::move(frames));
  return clip;
}

Clip Clip::declared_as(const PictureShape& shape) const {
  Clip clip = *this;
  clip.stored_shape_ = shape;
  return clip;
}

Clip Clip::found_at(Place place) const {
  Clip clip = *this;
  clip.place_ = std::move(place);
  return clip;
}

bool Clip::has_sound() const { return video_ && video_->has_sound() && !is_muted_; }

Bytes Clip::still(int64_t i) const {
  require_frames(i, 1, size_);
  Bytes bytes = (*stills_)(source_frame(i));
  require_unchanged(bytes);
  return bytes;
}

Clip with_packets_held(const Clip& clip) {
  if (!clip.video() || clip.size() == 0) return clip;
  const Video& video = *clip.video();
  std::vector<int64_t> positions(clip.size());
  for (int64_t i = 0; i < clip.size(); ++i) positions[i] = video.packet_of(clip.source_frame(i));
  auto [first, last] = std::ranges::minmax(positions);
  for (int keys = 0; first > 0; --first) {
    if (video.packets()[first].is_key && ++keys == kKeysBefore) break;
  }

  std::vector<Video::Packet> packets(video.packets().begin() + first, video.packets().begin() + last + 1);
  const int64_t start = std::ranges::min(packets, {}, &Video::Packet::offset).offset;
  int64_t size = 0;
  for (Video::Packet& packet : packets) {
    packet.offset -= start;
    size = std::max(size, packet.offset + packet.size);
  }
  Bytes content = allocate_bytes(size);
  video.read_into(start, size, content->mutable_data());

  const std::shared_ptr<const CodecParameters> parameters(clip.video(), &video.parameters());
  const auto held = std::make_shared<const Video>(parameters, std::move(packets), std::move(content));
  for (int64_t& position : positions) position = held->packets()[position - first].frame;
  return clip.moved_to(held, std::move(positions));
}

}  // namespace robospool
