#include "media/annex_b.h"

#include <cstring>

#include "base/limits.h"
#include "media/ffmpeg.h"

namespace robospool {
namespace {

Owned<AVCodecParameters> parameters_in(Coding coding, const Bytes& key) {
  silence_ffmpeg();
  const AVCodec* codec = avcodec_find_decoder(coding == Coding::Hevc ? AV_CODEC_ID_HEVC : AV_CODEC_ID_H264);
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

}  // namespace

bool starts_annex_b_video(Coding coding, std::string_view packet) {
  constexpr std::string_view kStartCode("\0\0\1", 3);
  const bool is_hevc = coding == Coding::Hevc;
  bool has_parameters = false;
  for (size_t at = packet.find(kStartCode); at != std::string_view::npos && at + 3 < packet.size();
       at = packet.find(kStartCode, at + 3)) {
    const auto header = static_cast<uint8_t>(packet[at + 3]);
    const int type = is_hevc ? header >> 1 & 63 : header & 31;
    if (type == (is_hevc ? 33 : 7)) has_parameters = true;
    if (is_hevc ? type < 32 : type >= 1 && type <= 5) return has_parameters && (is_hevc ? type >= 16 : type == 5);
  }
  return false;
}

std::shared_ptr<const Video> annex_b_video(Coding coding, std::span<const Bytes> packets) {
  constexpr int kTicksPerSecond = 30;  // Only the order of the frames counts.
  std::vector<Video::Packet> table;
  int64_t size = 0;
  for (const Bytes& packet : packets) {
    const int64_t frame = std::ssize(table);
    const auto length = static_cast<int32_t>(limits::check(packet->size(), limits::kRecordBytes, "a packet's size"));
    table.push_back({size, length, starts_annex_b_video(coding, view_of(packet)), frame, frame, frame});
    size += length;
  }
  const Bytes content = allocate_bytes(size);
  for (size_t i = 0; i < packets.size(); ++i) {
    std::memcpy(content->mutable_data() + table[i].offset, packets[i]->data(), table[i].size);
  }
  const auto parameters =
      std::make_shared<const CodecParameters>(*parameters_in(coding, packets.front()), AVRational{1, kTicksPerSecond});
  return std::make_shared<const Video>(parameters, std::move(table), content);
}

}  // namespace robospool
