#include "media/stream_description.h"

#include <fmt/core.h>

#include "media/scaler.h"
#include "media/video_decoder.h"

namespace robospool {
namespace {

/// Both avcC and av1C tell the profile and level within their first four bytes.
constexpr int kRecordHead = 4;

std::string h264_name(const uint8_t* record) {
  return fmt::format("avc1.{:02x}{:02x}{:02x}", record[1], record[2], record[3]);
}

std::string av1_name(const uint8_t* record) {
  const bool is_high_tier = (record[2] & 0x80) != 0;
  const int bits = (record[2] & 0x40) == 0 ? 8 : (record[2] & 0x20) == 0 ? 10 : 12;
  return fmt::format("av01.{}.{:02}{}.{:02}", record[1] >> 5, record[1] & 31, is_high_tier ? 'H' : 'M', bits);
}

}  // namespace

std::optional<StreamDescription> describe_stream(const std::shared_ptr<const Video>& video, int64_t frame) {
  const AVCodecParameters& codec = *video->parameters().codec;
  if (video->file_name().empty() || codec.extradata_size < kRecordHead || !video->orientation().is_identity())
    return {};
  StreamDescription description;
  if (video->coding() == Coding::H264) {
    description.codec = h264_name(codec.extradata);
    description.configuration.assign(codec.extradata, codec.extradata + codec.extradata_size);
  } else if (video->coding() == Coding::Av1) {
    description.codec = av1_name(codec.extradata);
  } else {
    return {};
  }
  VideoDecoder decoder;
  const AVFrame& picture = decoder.decode(video, frame, /*more_follow=*/false);
  description.is_bt709 = picture.colorspace == AVCOL_SPC_BT709;
  description.is_full_range = is_full_range(picture);
  if (!description.is_bt709 && !is_bt601(picture)) return {};
  return description;
}

}  // namespace robospool
