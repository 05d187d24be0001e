#include "media/video_encoder.h"

#include <algorithm>

#include "base/limits.h"

namespace robospool {
namespace {

struct EncoderKind {
  Coding coding;
  AVCodecID id;
  const char* name;
  const char* preset;
  int crf;
  int max_crf;
  const char* parameters_option;
  const char* parameters;
};

/// One thread, no key frames but the regular ones, and headers that do not depend on the pictures.
/// Without cpu-independent, x264's bytes differ between machines, and with AVX-512 between runs.
/// From preset 10 up, SVT-AV1 now and then leaves out a small thing that appears before a still background.
constexpr EncoderKind kEncoders[] = {
    {Coding::H264, AV_CODEC_ID_H264, "libx264", "superfast", 24, 51, "x264-params",
     "stitchable=1:scenecut=0:cpu-independent=1"},
    {Coding::Hevc, AV_CODEC_ID_HEVC, "libx265", "veryfast", 21, 51, "x265-params",
     "log-level=none:pools=none:frame-threads=1:open-gop=0:scenecut=0:info=0"},
    {Coding::Av1, AV_CODEC_ID_AV1, "libsvtav1", "9", 30, 63, "svtav1-params", "lp=1"},
    {Coding::Vp9, AV_CODEC_ID_VP9, "libvpx-vp9", "5", 24, 63},
    {Coding::Mpeg4, AV_CODEC_ID_MPEG4, "mpeg4", "", 3, 31},
};

/// x264's defaults are the winner of bench/encoders.py. Unless a crf is asked for, its quantiser is constant, with key
/// frames two steps finer: that spares the look-ahead, and the quality does not depend on the rate of frames.
constexpr const char* kX264ConstantQuantiser = ":ipratio=1.26";
/// Unless a preset is asked for.
constexpr const char* kX264LessEffort = ":partitions=none:8x8dct=0";

constexpr double kAv1MaxFps = 240;
/// x265 takes narrower pictures, but then writes past the end of a buffer.
constexpr int kHevcLeastWidth = 49;
/// Older SVT-AV1 refuses less. Newer ones size a buffer by the picture, and overrun it for a tiny one.
constexpr int kAv1LeastSide = 64;

const EncoderKind& kind_of(Coding coding) {
  const auto* kind = std::ranges::find(kEncoders, coding, &EncoderKind::coding);
  if (kind != std::end(kEncoders)) return *kind;
  throw Error(ErrorKind::Unsupported, "{} video can be read and copied, but not encoded", to_string(coding))
      .advise("Use --codec h264 or --codec av1.");
}

void set_options(AVCodecContext& codec, const EncoderKind& kind, const EncoderSettings& settings) {
  const auto set = [&](const char* option, const std::string& value) {
    if (av_opt_set(codec.priv_data, option, value.c_str(), 0) >= 0) return;
    throw Error(ErrorKind::Usage, "{} does not take '{}' as its {}", kind.name, value, option);
  };
  const int crf = settings.crf.value_or(kind.crf);
  if (crf < 0 || crf > kind.max_crf) {
    throw Error(ErrorKind::Usage, "the crf of {} lies in 0..{}, and {} does not", to_string(kind.coding), kind.max_crf,
                crf);
  }
  if (kind.coding == Coding::Mpeg4) {  // It has a fixed quantiser in place of a crf, and no presets.
    codec.flags |= AV_CODEC_FLAG_QSCALE | AV_CODEC_FLAG_BITEXACT;
    codec.global_quality = std::max(crf, 1) * FF_QP2LAMBDA;
    return set("sc_threshold", "1000000000");
  }
  const bool is_x264 = kind.coding == Coding::H264;
  set(is_x264 && !settings.crf ? "qp" : "crf", std::to_string(crf));
  if (kind.coding == Coding::Vp9) {
    codec.bit_rate = 0;
    codec.keyint_min = settings.gop;
    return set("cpu-used", settings.preset.empty() ? kind.preset : settings.preset);
  }
  set("preset", settings.preset.empty() ? kind.preset : settings.preset);
  std::string parameters = kind.parameters;
  if (is_x264) {
    set("tune", "fastdecode,psnr");
    if (!settings.crf) parameters += kX264ConstantQuantiser;
    if (settings.preset.empty()) parameters += kX264LessEffort;
  }
  if (kind.coding != Coding::Av1 && settings.gop <= 2) parameters += ":bframes=0";
  if (codec.pix_fmt == AV_PIX_FMT_GRAY12) parameters += ":lossless=1";
  set(kind.parameters_option, parameters);
}

Error refusal(const AVCodecContext& codec, int status) {
  Error error(ErrorKind::Unsupported, "{} cannot code {}x{} pictures with these settings: {}",
              kind_of(coding_of(codec.codec_id)).name, codec.height, codec.width, ffmpeg_message(status));
  if (codec.codec_id == AV_CODEC_ID_AV1) {
    error.advise("SVT-AV1 may need even sides. Use --codec h264, or --resize.");
  }
  return error;
}

}  // namespace

AVRational frame_rate(double fps) {
  constexpr int kLargestTerm = 1'001'000;  // Enough to recognise NTSC's rates.
  if (fps >= 0.001 && fps <= limits::kFps) return av_d2q(fps, kLargestTerm);
  throw Error(ErrorKind::Usage, "a video cannot have {} frames per second", fps);
}

VideoEncoder::VideoEncoder(const EncoderSettings& settings, AVPixelFormat format, int height, int width) {
  silence_ffmpeg();
  if (settings.gop < 1) throw Error(ErrorKind::Usage, "a group of pictures needs at least one frame");
  const EncoderKind& kind = kind_of(settings.coding);
  if (kind.coding == Coding::Hevc && width < kHevcLeastWidth) {
    throw Error(ErrorKind::Unsupported, "{} cannot code pictures less than {} pixels wide", kind.name, kHevcLeastWidth)
        .advise("Use --codec h264, or --codec png for depth.");
  }
  if (kind.coding == Coding::Av1 && std::min(height, width) < kAv1LeastSide) {
    throw Error(ErrorKind::Unsupported, "{} cannot code pictures with a side under {} pixels", kind.name, kAv1LeastSide)
        .advise("Use --codec h264, or --resize.");
  }
  const AVCodec* encoder = avcodec_find_encoder_by_name(kind.name);
  if (encoder == nullptr) {
    throw Error(ErrorKind::Unsupported, "this system's FFmpeg lacks the encoder {}", kind.name)
        .advise("Choose another --codec, or install a fuller build of FFmpeg.");
  }
  codec_ = own(avcodec_alloc_context3(encoder));
  codec_->height = height;
  codec_->width = width;
  codec_->pix_fmt = format;
  const bool is_depth = format == AV_PIX_FMT_GRAY12;
  codec_->color_range = is_depth || format == AV_PIX_FMT_YUVJ420P ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  codec_->colorspace = is_depth ? AVCOL_SPC_UNSPECIFIED : AVCOL_SPC_SMPTE170M;
  const AVRational rate = frame_rate(settings.fps);
  codec_->framerate = kind.coding == Coding::Av1 ? frame_rate(std::clamp(settings.fps, 1.0, kAv1MaxFps)) : rate;
  codec_->time_base = av_inv_q(rate);
  codec_->gop_size = settings.gop;
  codec_->thread_count = 1;
  codec_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER | AV_CODEC_FLAG_CLOSED_GOP;
  set_options(*codec_, kind, settings);
  const int status =
      kind.coding == Coding::Av1 ? av1_turn_.emplace(codec_).open() : avcodec_open2(codec_.get(), encoder, nullptr);
  if (status < 0) throw refusal(*codec_, status);
}

void VideoEncoder::add(const AVFrame& picture) {
  require_memory(av_frame_ref(picture_.get(), &picture));
  picture_->format = codec_->pix_fmt;
  picture_->pts = frames_++;
  picture_->pict_type = AV_PICTURE_TYPE_NONE;  // A decoder's would dictate the key frames.
  picture_->quality = codec_->global_quality;
  send(picture_.get());
  av_frame_unref(picture_.get());
}

void VideoEncoder::send(const AVFrame* picture) {
  int status = avcodec_send_frame(codec_.get(), picture);
  while (status >= 0 && (status = avcodec_receive_packet(codec_.get(), packet_.get())) >= 0) {
    const bool is_key = (packet_->flags & AV_PKT_FLAG_KEY) != 0;
    packets_.push_back({std::ssize(content_), packet_->size, is_key, packet_->pts, packet_->dts, 0});
    content_.append(reinterpret_cast<const char*>(packet_->data), packet_->size);
  }
  if (status != AVERROR(EAGAIN) && status != AVERROR_EOF) throw refusal(*codec_, status);
}

std::shared_ptr<const Video> VideoEncoder::finish(SoundSpan sound) {
  send(nullptr);
  if (std::ssize(packets_) != frames_) {
    throw Error(ErrorKind::Io, "{} made {} packets of {} frames", codec_->codec->name, packets_.size(), frames_);
  }
  return std::make_shared<Video>(std::make_shared<CodecParameters>(*codec_), std::move(packets_),
                                 bytes_of(std::move(content_)), std::move(sound));
}

std::shared_ptr<const Video> empty_video(const EncoderSettings& settings) {
  const Owned<AVCodecParameters> codec = own(avcodec_parameters_alloc());
  codec->codec_id = kind_of(settings.coding).id;
  return std::make_shared<Video>(std::make_shared<CodecParameters>(*codec, av_inv_q(frame_rate(settings.fps))),
                                 std::vector<Video::Packet>(), bytes_of(""));
}

}  // namespace robospool
