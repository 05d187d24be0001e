#include "media/video.h"

#include <algorithm>

#include <arrow/filesystem/mockfs.h>

#include "base/arrow_status.h"
#include "media/ffmpeg.h"
#include "media/mp4_table.h"
#include "media/packet_source.h"
#include "media/sound.h"
#include "media/video_decoder.h"

namespace robospool {
namespace {

/// The parameters, with what only a decoder can tell: the pixel format, which the muxer needs for VP9, and MPEG-4's
/// size.
std::shared_ptr<const CodecParameters> with_first_picture(const std::shared_ptr<const Video>& video) {
  VideoDecoder decoder;
  const AVFrame& picture = decoder.decode(video, 0, /*more_follow=*/false);
  auto parameters = std::make_shared<CodecParameters>(video->parameters());
  parameters->codec->height = picture.height;
  parameters->codec->width = picture.width;
  parameters->codec->format = picture.format;
  return parameters;
}

/// Stable. A codec moves a frame by a few places at most, which makes sorting by insertion the quickest.
void sort_by_pts(std::vector<int32_t>& positions, const std::vector<Video::Packet>& packets) {
  constexpr size_t kFarthestMove = 32;
  const auto pts_of = [&](int32_t position) { return packets[position].pts; };
  for (size_t next = 1; next < positions.size(); ++next) {
    for (size_t i = next; i > 0 && pts_of(positions[i]) < pts_of(positions[i - 1]); --i) {
      std::swap(positions[i], positions[i - 1]);
      if (next - i < kFarthestMove) continue;
      std::ranges::stable_sort(positions, {}, pts_of);
      return;
    }
  }
}

}  // namespace

Video::Video(std::shared_ptr<const CodecParameters> parameters, std::vector<Packet> packets,
             std::shared_ptr<const PacketSource> source, SoundSpan sound)
    : parameters_(std::move(parameters)),
      packets_(std::move(packets)),
      source_(std::move(source)),
      sound_(std::move(sound)) {
  packet_of_frame_.reserve(packets_.size());
  for (int32_t i = 0; i < std::ssize(packets_); ++i) {
    if (packets_[i].frame >= 0) packet_of_frame_.push_back(i);
  }
  sort_by_pts(packet_of_frame_, packets_);
  for (int64_t frame = 0; frame < frame_count(); ++frame) packets_[packet_of(frame)].frame = frame;
}

Video::Video(std::shared_ptr<const CodecParameters> parameters, std::vector<Packet> packets, Bytes content,
             SoundSpan sound)
    : Video(std::move(parameters), std::move(packets), std::make_shared<const PacketSource>(std::move(content)),
            std::move(sound)) {}

std::shared_ptr<const Video> Video::open(const Path& path) {
  const File file(path);
  return read(file, std::make_shared<const PacketSource>(file), /*may_be_cut=*/false);
}

std::shared_ptr<const Video> Video::from_bytes(const Bytes& content) {
  const auto memory = std::make_shared<arrow::fs::internal::MockFileSystem>(arrow::fs::TimePoint());
  const Path path(memory, "video");
  ok(memory->CreateFile(path.key(), view_of(content)));
  return read(File(path), std::make_shared<const PacketSource>(content), /*may_be_cut=*/false);
}

std::shared_ptr<const Video> Video::salvage(const Path& path) {
  const File file(path);
  return read(file, std::make_shared<const PacketSource>(file), /*may_be_cut=*/true);
}

std::shared_ptr<const Video> Video::read(const File& file, std::shared_ptr<const PacketSource> source,
                                         bool may_be_cut) {
  Mp4Table table = within({.file = file.path().str()}, [&] { return read_mp4_table(file, may_be_cut); });
  SoundSpan sound;
  if (!table.sound.empty()) sound.sound = std::make_shared<const Sound>(Sound{source, std::move(table.sound)});
  auto video = std::make_shared<Video>(std::move(table.parameters), std::move(table.packets), std::move(source), sound);
  const bool is_incomplete = video->width() == 0 || video->coding() == Coding::Vp9;
  if (is_incomplete && video->frame_count() > 0) video->parameters_ = with_first_picture(video);
  return video;
}

Coding Video::coding() const { return coding_of(parameters_->codec->codec_id); }
Orientation Video::orientation() const { return parameters_->orientation; }

PictureSize Video::shown_size() const {
  return size_after(orientation(), {parameters_->codec->height, parameters_->codec->width});
}

std::optional<SoundFormat> Video::sound_format() const {
  if (!has_sound()) return std::nullopt;
  const AVCodecParameters& codec = *sound_.sound->tracks.front().parameters->codec;
  return SoundFormat{avcodec_get_name(codec.codec_id), codec.ch_layout.nb_channels, codec.sample_rate};
}

std::string Video::pixel_format() const {
  auto format = static_cast<AVPixelFormat>(parameters_->codec->format);
  if (format == AV_PIX_FMT_NONE && frame_count() > 0) {
    const std::shared_ptr<const Video> borrowed(std::shared_ptr<void>(), this);
    format = static_cast<AVPixelFormat>(with_first_picture(borrowed)->codec->format);
  }
  return format == AV_PIX_FMT_NONE ? "" : av_get_pix_fmt_name(format);
}

int64_t Video::frame_count() const { return std::ssize(packet_of_frame_); }

double Video::time_of(int64_t frame) const {
  return static_cast<double>(packets_[packet_of(frame)].pts) * parameters_->tick.num / parameters_->tick.den;
}

int64_t Video::frame_nearest(double seconds) const {
  const double ticks = seconds * parameters_->tick.den / parameters_->tick.num;
  const auto pts_of = [&](int32_t packet) { return static_cast<double>(packets_[packet].pts); };
  const int64_t after = std::ranges::lower_bound(packet_of_frame_, ticks, {}, pts_of) - packet_of_frame_.begin();
  if (after == 0) return 0;
  if (after == frame_count()) return after - 1;
  return seconds - time_of(after - 1) <= time_of(after) - seconds ? after - 1 : after;
}

const std::vector<Video::Packet>& Video::packets() const { return packets_; }
int64_t Video::packet_of(int64_t frame) const { return packet_of_frame_[frame]; }
const CodecParameters& Video::parameters() const { return *parameters_; }

const std::string& Video::file_name() const { return source_->path().str(); }

Bytes Video::read_packet(int64_t position) const {
  return source_->read(packets_[position].offset, packets_[position].size);
}

void Video::read_into(int64_t offset, int64_t length, void* out) const { source_->read_into(offset, length, out); }

std::optional<Digest> Video::fingerprint() const {
  if (source_->is_scattered()) return std::nullopt;
  if (const uint64_t high = fingerprint_high_; high != 0) return Digest{high, fingerprint_low_};
  const AVCodecParameters& codec = *parameters_->codec;
  Hasher hasher;
  hasher.add(file_name()).add(source_->identity().str());
  hasher.add({reinterpret_cast<const char*>(codec.extradata), static_cast<size_t>(codec.extradata_size)});
  hasher.add(codec.codec_id).add(codec.color_space).add(codec.color_range).add(std::ssize(packets_));
  hasher.add(orientation().transposes).add(orientation().flips_vertically).add(orientation().flips_horizontally);
  for (int64_t i = 0; file_name().empty() && i < std::ssize(packets_); ++i) {
    hasher.add(view_of(read_packet(i))).add(packets_[i].frame);
  }
  const Digest digest = hasher.digest();
  fingerprint_low_ = digest.low;
  fingerprint_high_ = digest.high;
  return digest;
}

int64_t Video::memory_size() const {
  size_t tables = packets_.capacity() * sizeof(Packet) + packet_of_frame_.capacity() * sizeof(int32_t);
  if (has_sound()) {
    for (const SoundTrack& track : sound_.sound->tracks)
      tables += track.packets.capacity() * sizeof(SoundTrack::Packet);
  }
  return static_cast<int64_t>(sizeof(Video) + tables) + source_->memory_size();
}

}  // namespace robospool
