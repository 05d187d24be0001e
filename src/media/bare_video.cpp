#include "media/bare_video.h"

#include <algorithm>
#include <cstring>

#include "base/limits.h"
#include "media/annex_b.h"
#include "media/ffmpeg.h"
#include "media/packet_source.h"

namespace robospool {
namespace {

Owned<AVCodecParameters> parameters_in(Coding coding, const Bytes& key) {
  silence_ffmpeg();
  const AVCodec* codec =
      avcodec_find_decoder_by_name(coding == Coding::Av1 ? "libdav1d" : std::string(to_string(coding)).c_str());
  if (codec == nullptr) throw Error(ErrorKind::Unsupported, "the FFmpeg in use cannot decode {}", to_string(coding));
  const auto decoder = own(avcodec_alloc_context3(codec));
  decoder->thread_count = 1;
  decoder->max_pixels = limits::kPicturePixels;
  const auto packet = own(av_packet_alloc());
  const auto picture = own(av_frame_alloc());
  require_memory(av_new_packet(packet.get(), static_cast<int>(key->size())));
  std::memcpy(packet->data, key->data(), key->size());
  if (avcodec_open2(decoder.get(), codec, nullptr) < 0 || avcodec_send_packet(decoder.get(), packet.get()) < 0 ||
      avcodec_send_packet(decoder.get(), nullptr) < 0 || avcodec_receive_frame(decoder.get(), picture.get()) < 0) {
    throw Error(ErrorKind::Corrupt, "the video's key frame cannot be decoded").classify("video-undecodable");
  }
  if (decoder->has_b_frames > 0) {
    throw Error(ErrorKind::Unsupported,
                "the video has B-frames, so its packets' times are not those of their pictures");
  }
  auto parameters = own(avcodec_parameters_alloc());
  require_memory(avcodec_parameters_from_context(parameters.get(), decoder.get()));
  return parameters;
}

bool starts_with_idr(Coding coding, std::string_view packet) {
  bool has_parameters = false;
  bool is_key = false;
  visit_nal_units(coding, packet, [&](const NalUnit& unit) {
    has_parameters |= unit.is_sequence_set;
    is_key = unit.is_slice && (coding == Coding::Hevc ? unit.type >= 16 : unit.type == 5);
  });
  return has_parameters && is_key;
}

/// The first byte has the marker 10, the profile, a spare bit in profile 3, and two zeros for a new key frame.
bool starts_vp9(std::string_view packet) {
  const int first = packet.empty() ? 0 : static_cast<uint8_t>(packet.front());
  return first >> 6 == 2 && (first & ((first >> 4 & 3) == 3 ? 0b0110 : 0b1100)) == 0;
}

/// A sequence header, and then a frame that is new, a key frame, and shown.
bool starts_av1(std::string_view packet) {
  constexpr int kSequenceHeader = 1;
  constexpr int kFrameHeader = 3;
  constexpr int kFrame = 6;
  const auto take = [&] {
    const int byte = packet.empty() ? 0 : static_cast<uint8_t>(packet.front());
    packet.remove_prefix(std::min<size_t>(packet.size(), 1));
    return byte;
  };
  bool has_parameters = false;
  while (!packet.empty()) {
    const int header = take();
    if ((header & 4) != 0) take();
    uint64_t size = (header & 2) != 0 ? 0 : packet.size();
    for (int shift = 0, byte = (header & 2) << 6; byte >= 128 && shift < 56; shift += 7) {
      byte = take();
      size |= static_cast<uint64_t>(byte & 127) << shift;
    }
    const int type = header >> 3 & 15;
    if (type == kFrameHeader || type == kFrame) return has_parameters && take() >> 4 == 1;
    has_parameters |= type == kSequenceHeader;
    packet.remove_prefix(std::min<uint64_t>(packet.size(), size));
  }
  return false;
}

}  // namespace

bool starts_bare_video(Coding coding, std::string_view packet) {
  if (coding == Coding::Vp9) return starts_vp9(packet);
  return coding == Coding::Av1 ? starts_av1(packet) : starts_with_idr(coding, packet);
}

std::shared_ptr<const Video> bare_video(Coding coding, std::span<const BarePacket> packets,
                                        std::function<Bytes(int64_t packet)> read) {
  constexpr int kTicksPerSecond = 30;  // Only the order of the frames counts.
  std::vector<Video::Packet> table;
  std::vector<int64_t> starts = {0};
  for (const auto& [size, is_key] : packets) {
    const int64_t frame = std::ssize(table);
    table.push_back({starts.back(), size, is_key, frame, frame, frame});
    starts.push_back(starts.back() + size);
  }
  const auto parameters =
      std::make_shared<const CodecParameters>(*parameters_in(coding, read(0)), AVRational{1, kTicksPerSecond});
  auto read_stretch = [starts = std::move(starts), read = std::move(read)](int64_t offset, int64_t length, void* out) {
    for (int64_t done = 0, i = std::ranges::upper_bound(starts, offset) - starts.begin() - 1; done < length; ++i) {
      const Bytes packet = read(i);
      if (packet->size() != starts[i + 1] - starts[i]) throw Error(ErrorKind::Io, "a packet changed while it was read");
      const int64_t count = std::min(length - done, starts[i + 1] - offset - done);
      std::memcpy(static_cast<char*>(out) + done, packet->data() + (offset + done - starts[i]), count);
      done += count;
    }
  };
  return std::make_shared<const Video>(parameters, std::move(table),
                                       std::make_shared<const PacketSource>(std::move(read_stretch)));
}

}  // namespace robospool
