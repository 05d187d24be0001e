#include "media/packed_video.h"

#include <map>
#include <string_view>

#include "base/protobuf_wire.h"
#include "media/ffmpeg.h"
#include "media/packet_source.h"

namespace robospool {
namespace {

Error packed_table_cut_short() { return {ErrorKind::Corrupt, "a sample table in memory is cut short"}; }

}  // namespace

PackedVideo::PackedVideo(const File& file, const Video& video)
    : parameters_(std::make_shared<const CodecParameters>(video.parameters())),
      source_(std::make_shared<const PacketSource>(file)),
      sound_(video.sound()),
      packet_count_(video.packets().size()) {
  std::map<Pattern, size_t> positions;
  uint64_t end = 0;
  uint64_t last_dts = 0;
  for (const Video::Packet& packet : video.packets()) {
    const auto dts = static_cast<uint64_t>(packet.dts);
    const auto offset = static_cast<uint64_t>(packet.offset);
    const auto size = static_cast<uint32_t>(packet.size);
    const Pattern pattern{dts - last_dts, static_cast<uint64_t>(packet.pts) - dts, packet.is_key, packet.frame < 0,
                          offset != end};
    const auto [known, is_new] = positions.try_emplace(pattern, patterns_.size());
    if (is_new) patterns_.push_back(pattern);
    protobuf::append_varint(varints_, known->second);
    protobuf::append_varint(varints_, size);
    if (pattern.has_gap) protobuf::append_varint(varints_, offset - end);
    end = offset + size;
    last_dts = dts;
  }
  varints_.shrink_to_fit();
}

std::shared_ptr<const Video> PackedVideo::unpack() const {
  std::string_view rest = varints_;
  const auto take = [&] { return protobuf::take_varint<packed_table_cut_short>(rest); };
  std::vector<Video::Packet> packets;
  packets.reserve(packet_count_);
  uint64_t offset = 0;
  uint64_t dts = 0;
  while (!rest.empty()) {
    const Pattern& pattern = patterns_[take()];
    const uint64_t size = take();
    if (pattern.has_gap) offset += take();
    dts += pattern.dts_step;
    packets.push_back({.offset = static_cast<int64_t>(offset),
                       .size = static_cast<int32_t>(size),
                       .is_key = pattern.is_key,
                       .pts = static_cast<int64_t>(dts + pattern.pts_after_dts),
                       .dts = static_cast<int64_t>(dts),
                       .frame = pattern.is_hidden ? -1 : 0});
    offset += size;
  }
  return std::make_shared<const Video>(parameters_, std::move(packets), source_, sound_);
}

int64_t PackedVideo::memory_size() const {
  // A video without packets holds all the rest, such as the sound's tables.
  return Video(parameters_, {}, source_, sound_).memory_size() +
         static_cast<int64_t>(varints_.capacity() + patterns_.capacity() * sizeof(Pattern));
}

}  // namespace robospool
