// A clip is copied as one run of packets, in decoding order. The run starts at a key packet that needs nothing before
// it, and ends where every frame up to its latest one is in it, so that the frames can be numbered without gaps.

#include "media/video_writer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "base/interrupt.h"
#include "media/ffmpeg.h"
#include "media/key_packet.h"
#include "media/packet_source.h"
#include "media/sound.h"
#include "media/video_encoder.h"

namespace robospool {
namespace {

using Packets = std::span<const Video::Packet>;

constexpr int kMinTicksPerSecond = 10'000;
constexpr int64_t kReadBytes = 1 << 20;
/// What the usual B-frame pyramids need. A file allows for it if its first clip reorders at all.
constexpr int64_t kUsualDelay = 2;
/// No codec stores a frame further than this from its place.
constexpr int64_t kMostReordering = 32;
/// A lead-in may be this long, or this many times its clip. Beyond that, a video with few key frames would be copied
/// nearly whole for each of its episodes.
constexpr int64_t kLeadInFrames = 1000;
constexpr int64_t kLeadInFactor = 10;
/// An audio decoder needs this much before the first sample that is heard. Opus needs the most.
constexpr double kSoundPreRollSeconds = 0.08;

struct PacketRun {
  const Video* video;
  Packets packets;
  /// For each packet, its frame's place among those of the run.
  std::vector<int64_t> places;
  Padding padding;

  /// The most places by which a frame is shown earlier than it is stored.
  int64_t reorder_delay() const {
    int64_t delay = 0;
    for (int64_t i = 0; i < std::ssize(places); ++i) delay = std::max(delay, i - places[i]);
    return delay;
  }
};

/// Whether decoding can start at this packet, and then gives every frame that is stored after it.
bool is_entry_point(const Video& video, int64_t position) {
  const Packets rest = Packets(video.packets()).subspan(position);
  const auto is_shown_earlier = [&](const Video::Packet& packet) { return packet.pts < rest.front().pts; };
  if (!rest.front().is_key || (rest.size() > 1 && is_shown_earlier(rest[1]))) return false;
  return key_kind(video, view_of(video.read_packet(position))) == KeyKind::Closed;
}

/// One past the last packet of a run that must include `first`..`last`.
int64_t end_of_run(Packets all, int64_t first, int64_t last) {
  int64_t latest = std::ranges::max(all.subspan(first, last + 1 - first), {}, &Video::Packet::pts).pts;
  for (int64_t next = last + 1; next < std::ssize(all) && next <= last + kMostReordering; ++next) {
    if (all[next].pts >= latest) continue;
    while (last < next) latest = std::max(latest, all[++last].pts);
  }
  return last + 1;
}

std::vector<int64_t> display_places(Packets packets) {
  std::vector<int64_t> order(packets.size());
  std::iota(order.begin(), order.end(), 0);
  if (std::ranges::is_sorted(packets, {}, &Video::Packet::pts)) return order;
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return packets[i].pts; });
  std::vector<int64_t> places(packets.size());
  for (int64_t place = 0; place < std::ssize(order); ++place) places[order[place]] = place;
  return places;
}

/// The clip must have frames.
std::optional<PacketRun> run_of(const Clip& clip) {
  if (!clip.video() || clip.is_edited()) return std::nullopt;
  const Video& video = *clip.video();
  const int64_t start = clip.source_frame(0);
  int64_t first = video.packet_of(start), last = first;
  for (int64_t i = 1; i < clip.size(); ++i) {
    if (clip.source_frame(i) != start + i) return std::nullopt;
    first = std::min(first, video.packet_of(start + i));
    last = std::max(last, video.packet_of(start + i));
  }
  const Packets all = video.packets();
  const int64_t earliest = std::max<int64_t>(first - std::max(kLeadInFrames, kLeadInFactor * clip.size()), 0);
  while (all[first].pts > all[video.packet_of(start)].pts || !is_entry_point(video, first)) {
    if (--first < earliest) return std::nullopt;
  }
  PacketRun run{&video, all.subspan(first, end_of_run(all, first, last) - first)};
  run.places = display_places(run.packets);
  const auto place_of = [&](int64_t frame) { return run.places[video.packet_of(frame) - first]; };
  run.padding = {place_of(start), std::ssize(run.packets) - place_of(start) - clip.size()};
  // An edit list may hide frames between the clip's own.
  if (place_of(start + clip.size() - 1) != place_of(start) + clip.size() - 1) return std::nullopt;
  return run;
}

PacketRun required_run_of(const Clip& clip) {
  if (auto run = clip.size() > 0 ? run_of(clip) : std::nullopt) return std::move(*run);
  throw Error(ErrorKind::Usage, "the clip's packets cannot be copied into a video");
}

/// The leading packets that lie end to end and make one read.
Packets adjacent_run(Packets packets) {
  size_t count = 1;
  while (count < packets.size() && packets[count].offset == packets[count - 1].offset + packets[count - 1].size &&
         packets[count].offset - packets[0].offset < kReadBytes) {
    ++count;
  }
  return packets.first(count);
}

}  // namespace

std::optional<Padding> padding_of(const Clip& clip) {
  if (clip.size() == 0) return clip.video() && !clip.is_edited() ? std::optional(Padding()) : std::nullopt;
  const auto run = run_of(clip);
  return run ? std::optional(run->padding) : std::nullopt;
}

struct VideoWriter::State {
  State(const LocalPath& path, double fps, const Clip& first, const PacketRun& run);

  void check(int status) const;
  void open_file();
  bool accepts(const Clip& clip, const PacketRun& run) const;
  void append(const Clip& clip, const PacketRun& run);
  void write_frames(const PacketRun& run);
  void write_sound(size_t track, const SoundSpan& span);
  uint8_t* buffer_of(int64_t size);

  const LocalPath path;
  const double fps;
  const CodecParameters parameters;
  AVRational rate;  // Ticks per second over ticks per frame.
  int64_t delay;
  std::shared_ptr<const Sound> sound;
  double sound_origin;               // The time in the sound's own file at which this file starts.
  std::vector<size_t> sound_copied;  // For each track, the position after the last packet copied.
  Owned<AVFormatContext> muxer;
  Owned<AVPacket> packet = own(av_packet_alloc());
  std::vector<uint8_t> buffer;
  int64_t clip_start = 0;
  int64_t frames = 0;
  int64_t bytes = 0;
};

VideoWriter::State::State(const LocalPath& path, double fps, const Clip& first, const PacketRun& run)
    : path(path), fps(fps), parameters(first.video()->parameters()), rate(frame_rate(fps)), delay(run.reorder_delay()) {
  while (rate.num < kMinTicksPerSecond) rate = {2 * rate.num, 2 * rate.den};
  if (delay > 0) delay = std::max(delay, kUsualDelay);
  const SoundSpan span = sound_of(first, fps);
  sound = span.sound;
  sound_origin = span.start - static_cast<double>(run.padding.before) / fps;
  sound_copied.resize(sound ? sound->tracks.size() : 0);
}

void VideoWriter::State::check(int status) const {
  constexpr int kLargestErrno = 4095;
  if (status >= 0) return;
  if (status >= -kLargestErrno)
    throw system_error(AVUNERROR(status), "cannot write the video").at({.file = path.string()});
  throw Error(ErrorKind::Corrupt, "the video's packets cannot be copied: {}", ffmpeg_message(status))
      .classify("video-undecodable");
}

void VideoWriter::State::open_file() {
  silence_ffmpeg();
  if (const AVCodecID codec = parameters.codec->codec_id; !fits_mp4(codec)) {
    throw Error(ErrorKind::Unsupported, "an MP4 file cannot hold {} video", avcodec_get_name(codec))
        .advise("Use --codec h264.");
  }
  const std::string url = "file:" + path.string();  // So that no name is taken for a protocol.
  AVFormatContext* allocated = nullptr;
  avformat_alloc_output_context2(&allocated, nullptr, "mp4", url.c_str());
  muxer = own(allocated);
  muxer->flags |= AVFMT_FLAG_BITEXACT;
  muxer->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;  // FLAC counts as such before FFmpeg 6.
  av_opt_set(muxer->priv_data, "movflags", "+faststart", 0);
  av_opt_set_int(muxer->priv_data, "movie_timescale", rate.num, 0);  // Else durations are rounded to milliseconds.

  AVStream& track = parameters.add_track_to(*muxer);
  track.time_base = {1, rate.num};
  track.avg_frame_rate = rate;
  for (size_t i = 0; i < sound_copied.size(); ++i) sound->tracks[i].parameters->add_track_to(*muxer);

  write_file(path, "");  // Makes the folders too.
  check(avio_open(&muxer->pb, url.c_str(), AVIO_FLAG_WRITE));
  check(avformat_write_header(muxer.get(), nullptr));
}

bool VideoWriter::State::accepts(const Clip& clip, const PacketRun& run) const {
  if (!parameters.matches(clip.video()->parameters()) || run.reorder_delay() > delay) return false;
  const SoundSpan span = sound_of(clip, fps);
  if (!sound || !span.sound) return sound == span.sound;
  const double due = sound_origin + static_cast<double>(frames + run.padding.before) / fps;
  return sound->source->is_same_as(*span.sound->source) && std::abs(span.start - due) < 0.5 / fps;
}

void VideoWriter::State::append(const Clip& clip, const PacketRun& run) {
  clip_start = frames + run.padding.before;
  write_frames(run);
  for (size_t track = 0; track < sound_copied.size(); ++track) write_sound(track, sound_of(clip, fps));
}

uint8_t* VideoWriter::State::buffer_of(int64_t size) {
  buffer.resize(std::max<size_t>(buffer.size(), size + AV_INPUT_BUFFER_PADDING_SIZE));
  return buffer.data();
}

void VideoWriter::State::write_frames(const PacketRun& run) {
  const int64_t base = frames;
  for (Packets left = run.packets; !left.empty();) {
    check_interrupt();
    const Packets adjacent = adjacent_run(left);
    const int64_t start = adjacent.front().offset;
    const int64_t length = adjacent.back().offset + adjacent.back().size - start;
    run.video->read_into(start, length, buffer_of(length));
    for (const Video::Packet& stored : adjacent) {
      packet->stream_index = 0;
      packet->data = buffer.data() + (stored.offset - start);
      packet->size = stored.size;
      packet->flags = stored.is_key ? AV_PKT_FLAG_KEY : 0;
      packet->pts = (base + run.places[frames - base]) * rate.den;
      packet->dts = (frames - delay) * rate.den;
      packet->duration = rate.den;
      check(av_write_frame(muxer.get(), packet.get()));
      ++frames;
      bytes += stored.size;
    }
    left = left.subspan(adjacent.size());
  }
}

/// Packets from before the file's start get negative times, which the muxer hides with an edit list.
void VideoWriter::State::write_sound(size_t track, const SoundSpan& span) {
  const auto& [track_parameters, packets] = sound->tracks[track];
  const AVRational tick = track_parameters->tick;
  const auto end_of = [&](const SoundTrack::Packet& stored) {
    return (static_cast<double>(stored.pts) + stored.duration) * av_q2d(tick);
  };
  const size_t first =
      std::ranges::upper_bound(packets, span.start - kSoundPreRollSeconds, {}, end_of) - packets.begin();
  const int64_t origin = std::llround(sound_origin / av_q2d(tick));
  size_t& next = sound_copied[track];
  for (next = std::max(next, first); next < packets.size(); ++next) {
    const SoundTrack::Packet& stored = packets[next];
    if (static_cast<double>(stored.pts) * av_q2d(tick) >= span.end) break;
    sound->source->read_into(stored.offset, stored.size, buffer_of(stored.size));
    packet->stream_index = static_cast<int>(track) + 1;
    packet->data = buffer.data();
    packet->size = stored.size;
    packet->flags = AV_PKT_FLAG_KEY;
    packet->pts = packet->dts = av_sat_sub64(stored.pts, origin);
    packet->duration = stored.duration;
    av_packet_rescale_ts(packet.get(), tick, muxer->streams[packet->stream_index]->time_base);
    check(av_write_frame(muxer.get(), packet.get()));
    bytes += stored.size;
  }
}

VideoWriter::VideoWriter(const LocalPath& path, double fps, const Clip& first) {
  const PacketRun run = required_run_of(first);
  state_ = std::make_unique<State>(path, fps, first, run);
  state_->open_file();
  state_->append(first, run);
}

VideoWriter::~VideoWriter() = default;

bool VideoWriter::accepts(const Clip& clip) const {
  if (clip.size() == 0) return true;
  const auto run = run_of(clip);
  return run && state_->accepts(clip, *run);
}

void VideoWriter::append(const Clip& clip) {
  if (clip.size() == 0) return;
  const PacketRun run = required_run_of(clip);
  if (!state_->accepts(clip, run)) throw Error(ErrorKind::Usage, "the clip cannot follow in this video");
  state_->append(clip, run);
}

void VideoWriter::close() {
  const Owned<AVFormatContext> muxer = std::move(state_->muxer);
  if (!muxer) return;
  state_->check(av_write_trailer(muxer.get()));
  state_->check(avio_closep(&muxer->pb));
}

int64_t VideoWriter::last_clip_start() const { return state_->clip_start; }
int64_t VideoWriter::frame_count() const { return state_->frames; }
int64_t VideoWriter::byte_count() const { return state_->bytes; }

}  // namespace robospool
