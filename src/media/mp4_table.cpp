// Reads sample tables with FFmpeg's MP4 demuxer. Its index has each packet's place and decoding time. Where frames are
// reordered or the file is fragmented, only reading the packets tells the rest, so those reads are faked.
// They are still slow, so for a plain file with reordered frames all but the first few times are worked out instead.

#include "media/mp4_table.h"

#include <algorithm>
#include <cstring>
#include <exception>
#include <span>
#include <tuple>

#include "base/error.h"
#include "base/limits.h"
#include "media/composition_offsets.h"
#include "media/ffmpeg.h"
#include "media/pixels.h"

namespace robospool {
namespace {

constexpr int kBufferBytes = 64 << 10;
constexpr size_t kPacketsProbed = 16;

Error unreadable(std::string_view why) {
  return Error(ErrorKind::Corrupt, "the video cannot be read: {}", why).classify("video-undecodable");
}

/// FFmpeg's view of a File. The demuxer tells a packet's pts only by reading the packet, so reads of the one that is
/// due are answered without touching the file.
class Input {
 public:
  explicit Input(const File& file)
      : file_(file),
        io_(own(avio_alloc_context(static_cast<uint8_t*>(av_malloc(kBufferBytes)), kBufferBytes, 0, this, read, nullptr,
                                   seek))) {}

  AVIOContext* io() const { return io_.get(); }

  void pretend_to_read(AVStream* stream, int sample) {
    io_->direct = 1;  // Keeps the pretended bytes out of the buffer.
    stream_ = stream;
    sample_ = sample;
  }

  /// Whether the header may have a box that makes the index tell less than the packets do: one that parts the time of
  /// showing from that of decoding, or announces fragments, or hides the others.
  bool may_have_more_than_index() const { return may_be_reordered_ || may_be_in_fragments_; }
  bool may_be_in_fragments() const { return may_be_in_fragments_; }

  /// Throws what the file threw, which could not pass through FFmpeg.
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  bool is_in_due_sample(int64_t count) const {
    const AVIndexEntry* due = stream_ ? avformat_index_get_entry(stream_, sample_) : nullptr;
    return due != nullptr && position_ >= due->pos && position_ + count - due->size <= due->pos;
  }

  void look_for_boxes(std::string_view bytes) {
    constexpr size_t kOverlap = 3;  // A name may straddle two reads.
    seen_.append(bytes);
    const auto has = [&](const char* name) { return memmem(seen_.data(), seen_.size(), name, 4) != nullptr; };
    may_be_reordered_ = may_be_reordered_ || has("ctts") || has("cslg");
    may_be_in_fragments_ = may_be_in_fragments_ || has("mvex") || has("moof") || has("cmov");
    seen_.erase(0, seen_.size() - std::min(seen_.size(), kOverlap));
  }

  static int read(void* opaque, uint8_t* out, int wanted) {
    auto& self = *static_cast<Input*>(opaque);
    const int64_t count = std::min<int64_t>(wanted, self.file_.size() - self.position_);
    if (count <= 0) return AVERROR_EOF;
    try {
      if (!self.is_in_due_sample(count)) self.file_.read_into(self.position_, count, out);
      if (self.stream_ == nullptr) self.look_for_boxes({reinterpret_cast<char*>(out), static_cast<size_t>(count)});
    } catch (...) {
      self.failure_ = std::current_exception();
      return AVERROR(EIO);
    }
    self.position_ += count;
    return static_cast<int>(count);
  }

  static int64_t seek(void* opaque, int64_t offset, int whence) {
    auto& self = *static_cast<Input*>(opaque);
    if (whence == AVSEEK_SIZE) return self.file_.size();
    if (whence != SEEK_SET || offset < 0) return AVERROR(EINVAL);
    return self.position_ = offset;
  }

  const File& file_;
  Owned<AVIOContext> io_;
  int64_t position_ = 0;
  AVStream* stream_ = nullptr;
  int sample_ = 0;
  std::string seen_;
  bool may_be_reordered_ = false;
  bool may_be_in_fragments_ = false;
  std::exception_ptr failure_;
};

Owned<AVFormatContext> open_demuxer(const Input& input) {
  AVFormatContext* demuxer = own(avformat_alloc_context()).release();  // A failed opening frees it.
  demuxer->pb = input.io();
  demuxer->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
  if (avformat_open_input(&demuxer, "", av_find_input_format("mov"), nullptr) >= 0) return own(demuxer);
  input.rethrow();
  throw unreadable("it has no sound MP4 index (moov), as when a recording or a download is cut short");
}

AVStream& choose_track(const AVFormatContext& demuxer) {
  AVStream* chosen = nullptr;
  for (AVStream* track : std::span(demuxer.streams, demuxer.nb_streams)) {
    const bool is_cover = (track->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;
    if (chosen == nullptr && track->codecpar->codec_type == AVMEDIA_TYPE_VIDEO && !is_cover) {
      chosen = track;
    } else {
      track->discard = AVDISCARD_ALL;
    }
  }
  if (chosen == nullptr) throw unreadable("it has no video track");
  if (chosen->codecpar->codec_id == AV_CODEC_ID_NONE) {
    throw Error(ErrorKind::Unsupported, "the video's codec is unknown to FFmpeg");
  }
  check_picture_size(chosen->codecpar->height, chosen->codecpar->width);
  return *chosen;
}

/// How many samples can be used: all, or those before the group of pictures in which a file that `may_be_cut` ends.
int usable_samples(AVStream& track, int64_t file_size, bool may_be_cut) {
  const int count = avformat_index_get_entries_count(&track);
  limits::check(count, limits::kEpisodeSteps, "the number of frames in a video");
  for (int i = 0, group = 0; i < count; ++i) {
    const AVIndexEntry& sample = *avformat_index_get_entry(&track, i);
    if ((sample.flags & AVINDEX_KEYFRAME) != 0) group = i;
    if (sample.pos >= 0 && sample.size >= 0 && sample.pos <= file_size - sample.size) continue;
    if (may_be_cut) return group;
    throw unreadable(fmt::format("the file is cut short, and ends before packet {} of {}", i, count));
  }
  return count;
}

Video::Packet packet_as_indexed(const AVIndexEntry& sample) {
  return {.offset = sample.pos,
          .size = sample.size,
          .is_key = (sample.flags & AVINDEX_KEYFRAME) != 0,
          .pts = sample.timestamp,
          .dts = sample.timestamp,
          .frame = (sample.flags & AVINDEX_DISCARD_FRAME) != 0 ? -1 : 0};
}

/// Adds the rest of the packets to the first few, if the index and the composition offsets account for those.
bool complete_from_offsets(const File& file, AVStream& track, std::vector<Video::Packet>& packets) {
  const int count = avformat_index_get_entries_count(&track);
  const std::vector<int32_t> offsets = read_composition_offsets(file, track.id, count);
  if (offsets.size() < packets.size()) return false;
  const int64_t shift = av_sat_sub64(av_sat_sub64(packets.front().pts, packets.front().dts), offsets.front());
  const auto packet_at = [&](int i) {
    Video::Packet packet = packet_as_indexed(*avformat_index_get_entry(&track, i));
    packet.pts = av_sat_add64(packet.dts, av_sat_add64(shift, offsets[i]));
    return packet;
  };
  const auto fields = [](const Video::Packet& one) {
    return std::tuple(one.offset, one.size, one.is_key, one.pts, one.dts, one.frame);
  };
  for (int i = 0; i < std::ssize(packets); ++i) {
    if (fields(packet_at(i)) != fields(packets[i])) return false;
  }
  for (auto i = static_cast<int>(packets.size()); i < count; ++i) packets.push_back(packet_at(i));
  return true;
}

/// An audio packet is shown when it is decoded, so the index tells all. Packets past the end of the file are left out.
SoundTrack sound_track_of(AVStream& stream, int64_t file_size) {
  SoundTrack track{std::make_shared<CodecParameters>(stream)};
  const int count = avformat_index_get_entries_count(&stream);
  int64_t duration = 0;
  for (int i = 0; i < count; ++i) {
    const AVIndexEntry sample = *avformat_index_get_entry(&stream, i);
    if (sample.pos < 0 || sample.size < 0 || sample.pos > file_size - sample.size) break;
    // The last packet is as long as the one before, unless the track ends sooner.
    const int64_t end = i + 1 < count ? avformat_index_get_entry(&stream, i + 1)->timestamp : stream.duration;
    const int64_t room = av_sat_sub64(end, sample.timestamp);
    if (i + 1 < count || duration == 0 || (room > 0 && room < duration))
      duration = std::clamp<int64_t>(room, 1, INT32_MAX);
    if (!track.packets.empty() && sample.timestamp <= track.packets.back().pts) continue;
    track.packets.push_back({sample.pos, sample.timestamp, sample.size, static_cast<int32_t>(duration)});
  }
  return track;
}

std::vector<SoundTrack> sound_tracks_of(const AVFormatContext& demuxer, int64_t file_size) {
  std::vector<SoundTrack> tracks;
  for (AVStream* stream : std::span(demuxer.streams, demuxer.nb_streams)) {
    if (stream->codecpar->codec_type != AVMEDIA_TYPE_AUDIO) continue;
    if (SoundTrack track = sound_track_of(*stream, file_size); !track.packets.empty())
      tracks.push_back(std::move(track));
  }
  return tracks;
}

}  // namespace

Mp4Table read_mp4_table(const File& file, bool may_be_cut) {
  silence_ffmpeg();
  Input input(file);
  const Owned<AVFormatContext> demuxer = open_demuxer(input);
  AVStream& track = choose_track(*demuxer);
  const int usable = usable_samples(track, file.size(), may_be_cut);

  Mp4Table table{std::make_shared<CodecParameters>(track), {}, sound_tracks_of(*demuxer, file.size())};
  table.packets.reserve(avformat_index_get_entries_count(&track));
  if (!input.may_have_more_than_index()) {
    for (int i = 0; i < usable; ++i) table.packets.push_back(packet_as_indexed(*avformat_index_get_entry(&track, i)));
    return table;
  }
  const Owned<AVPacket> packet = own(av_packet_alloc());
  int status = 0;
  for (;; av_packet_unref(packet.get())) {
    if (may_be_cut && std::ssize(table.packets) == usable) return table;
    input.pretend_to_read(&track, static_cast<int>(table.packets.size()));
    status = av_read_frame(demuxer.get(), packet.get());
    if (status < 0) break;
    if (packet->stream_index != track.index) continue;
    table.packets.push_back({.offset = packet->pos,
                             .size = packet->size,
                             .is_key = (packet->flags & AV_PKT_FLAG_KEY) != 0,
                             .pts = packet->pts,
                             .dts = packet->dts,
                             .frame = (packet->flags & AV_PKT_FLAG_DISCARD) != 0 ? -1 : 0});
    const bool is_plain = !may_be_cut && !input.may_be_in_fragments();
    if (is_plain && table.packets.size() == kPacketsProbed && complete_from_offsets(file, track, table.packets)) {
      return table;
    }
  }
  input.rethrow();
  // Fragments add samples as they are read.
  table.sound = sound_tracks_of(*demuxer, file.size());
  if (std::ssize(table.packets) < usable_samples(track, file.size(), may_be_cut) || status != AVERROR_EOF) {
    throw unreadable(fmt::format("its index is damaged at packet {}", table.packets.size()));
  }
  return table;
}

}  // namespace robospool
