// Random access to a video's frames. A read goes on from the last one if that is nearer than the key frame before the
// target, and else starts afresh from that key frame. Damage is an error, never a concealed picture.

#include "media/video_decoder.h"

#include <utility>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "media/key_packet.h"

namespace robospool {
namespace {

/// A jump within a long group of pictures looks for an interrupt this often.
constexpr int kPacketsPerInterruptCheck = 256;

Error undecodable(int64_t frame, std::string_view why) {
  return Error(ErrorKind::Corrupt, "frame {} of the video cannot be decoded: {}", frame, why)
      .classify("video-undecodable");
}

/// In an open GOP, the frames shown before a key frame need the group before, though they are stored after it.
int64_t key_packet_for(const Video& video, int64_t position) {
  const auto& packets = video.packets();
  const int64_t pts = packets[position].pts;
  while (position > 0 && !(packets[position].is_key && packets[position].pts <= pts)) --position;
  return position;
}

const AVCodec& find_decoder(AVCodecID id) {
  // FFmpeg's own AV1 decoder works only with hardware.
  const AVCodec* codec = id == AV_CODEC_ID_AV1 ? avcodec_find_decoder_by_name("libdav1d") : avcodec_find_decoder(id);
  if (codec != nullptr) return *codec;
  throw Error(ErrorKind::Unsupported, "the FFmpeg in use has no decoder for {}", avcodec_get_name(id))
      .advise("Code the video as H.264, or build robospool with a fuller FFmpeg (AV1 needs libdav1d).");
}

}  // namespace

bool VideoDecoder::holds(const Video& video, int64_t frame) const { return video_.get() == &video && shown_ == frame; }

bool VideoDecoder::leads_to(const Video& video, int64_t frame) const {
  if (video_.get() != &video || shown_ == kNone || next_ == kNone || frame < shown_) return false;
  return frame == shown_ + 1 || key_packet_for(video, video.packet_of(frame)) <= next_;
}

VideoDecoder::Fit VideoDecoder::fit(const Video& video, int64_t frame) const {
  if (holds(video, frame) || leads_to(video, frame)) return Fit::Place;
  return video_ && video_->parameters().matches(video.parameters()) ? Fit::Codec : Fit::Nothing;
}

const AVFrame& VideoDecoder::decode(const std::shared_ptr<const Video>& video, int64_t frame, bool more_follow) {
  more_follow_ = more_follow;
  if (holds(*video, frame)) return *picture_;
  try {
    const bool continues = leads_to(*video, frame);
    const bool was_idle = is_idle();
    shown_ = kNone;
    const int64_t target = video->packet_of(frame);
    if (!continues) restart(video, key_packet_for(*video, target), was_idle);
    reach(video, target);
  } catch (Error& error) {
    error.at({.file = video->file_name()});
    throw;
  }
  shown_ = frame;
  return *picture_;
}

void VideoDecoder::open(const Video& video) {
  silence_ffmpeg();
  video_ = nullptr;
  const AVCodecParameters& parameters = *video.parameters().codec;
  const AVCodec& decoder = find_decoder(parameters.codec_id);
  codec_ = own(avcodec_alloc_context3(&decoder));
  require_memory(avcodec_parameters_to_context(codec_.get(), &parameters));
  codec_->thread_count = 1;
  codec_->max_pixels = limits::kPicturePixels;
  if (parameters.codec_id == AV_CODEC_ID_AV1) av_opt_set_int(codec_->priv_data, "max_frame_delay", 1, 0);
  if (const int status = avcodec_open2(codec_.get(), &decoder, nullptr); status < 0) {
    throw Error(ErrorKind::Corrupt, "the video's codec parameters are damaged: {}", ffmpeg_message(status))
        .classify("video-undecodable");
  }
}

/// Whether an H.264 codec has given out all that it was fed, and would take more. An IDR picture then needs no flush
/// before it, which would make the codec build its tables anew.
bool VideoDecoder::is_idle() const {
  return shown_ != kNone && video_->coding() == Coding::H264 && codec_->has_b_frames == 0 && !is_recovering_ &&
         next_ == picture_->pts + 1;
}

void VideoDecoder::flush() {
  avcodec_flush_buffers(codec_.get());
  // From FFmpeg 7.1 on, flushing leaves HEVC's finished pictures waiting, and they would pass for this run's.
  while (avcodec_receive_frame(codec_.get(), picture_.get()) == 0) av_frame_unref(picture_.get());
}

void VideoDecoder::restart(const std::shared_ptr<const Video>& video, int64_t key, bool was_idle) {
  const bool keeps_codec = video_ && video_->parameters().matches(video->parameters());
  owes_flush_ = keeps_codec && was_idle;
  if (!keeps_codec) {
    open(*video);
  } else if (!was_idle) {
    flush();
  }
  video_ = video;
  start_ = next_ = key;
  is_recovering_ = false;
}

/// Where the file ends right after a recovery point, the codec withholds its last pictures unless it began earlier.
void VideoDecoder::reach(const std::shared_ptr<const Video>& video, int64_t target) {
  try {
    advance_to(target);
  } catch (const Error& error) {
    if (!is_recovering_ || start_ == 0 || error.kind() != ErrorKind::Corrupt) throw;
    restart(video, key_packet_for(*video, key_packet_for(*video, target) - 1));
    advance_to(target);
  }
}

bool VideoDecoder::precedes_start(int64_t position) const {
  return video_->packets()[position].pts < video_->packets()[start_].pts;
}

/// Each picture comes back with its packet's position as its pts.
void VideoDecoder::advance_to(int64_t target) {
  const auto& packets = video_->packets();
  const int64_t frame = packets[target].frame;
  for (;;) {
    const int status = avcodec_receive_frame(codec_.get(), picture_.get());
    if (status == AVERROR(EAGAIN) && next_ != kNone) {
      feed(target);
      continue;
    }
    if (status < 0) throw undecodable(frame, status == AVERROR_EOF ? "it holds no picture" : ffmpeg_message(status));
    const int64_t position = picture_->pts;
    if (position < 0 || position >= std::ssize(packets) || packets[position].frame > frame) {
      throw undecodable(frame, "it holds no picture");
    }
    const bool is_damaged = picture_->decode_error_flags != 0 || (picture_->flags & AV_FRAME_FLAG_CORRUPT) != 0;
    if (is_damaged && (position == target || !precedes_start(position))) throw undecodable(frame, "it is damaged");
    if (position == target) return;
  }
}

void VideoDecoder::feed(int64_t target) {
  const auto& packets = video_->packets();
  if (next_ == std::ssize(packets) || (next_ > target && !more_follow_ && !is_recovering_)) {
    next_ = kNone;
    avcodec_send_packet(codec_.get(), nullptr);
    return;
  }
  if ((next_ - start_ + 1) % kPacketsPerInterruptCheck == 0 && next_ < target) check_interrupt();
  const int64_t position = next_++;
  const Video::Packet& stored = packets[position];
  av_packet_unref(packet_.get());
  require_memory(av_new_packet(packet_.get(), stored.size));
  video_->read_into(stored.offset, stored.size, packet_->data);
  packet_->pts = position;
  packet_->flags = stored.is_key ? AV_PKT_FLAG_KEY : 0;
  if (position == start_ && video_->coding() == Coding::H264) {
    const KeyKind kind = key_kind(*video_, {reinterpret_cast<char*>(packet_->data), static_cast<size_t>(stored.size)});
    if (kind == KeyKind::Gradual && start_ > 0) {
      start_ = next_ = key_packet_for(*video_, start_ - 1);
      return;
    }
    is_recovering_ = kind != KeyKind::Closed;
    if (std::exchange(owes_flush_, false) && is_recovering_) flush();
  }
  codec_->err_recognition = is_recovering_ ? 0 : AV_EF_EXPLODE;
  // HEVC's "non-reference" pictures may still serve a higher temporal layer.
  const bool may_skip = video_->coding() == Coding::H264 || video_->coding() == Coding::Mpeg4;
  codec_->skip_frame = may_skip && stored.pts < packets[target].pts ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
  const int status = avcodec_send_packet(codec_.get(), packet_.get());
  if (status < 0 && !precedes_start(position)) throw undecodable(packets[target].frame, ffmpeg_message(status));
}

}  // namespace robospool
