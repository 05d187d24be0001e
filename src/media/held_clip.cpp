#include "media/held_clip.h"

#include <algorithm>

#include "media/video.h"

namespace robospool {
namespace {

/// A frame of an open GOP needs the group before its own, and the decoder may start one earlier still.
constexpr int kKeysBefore = 3;

}  // namespace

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
