#include "media/ffmpeg.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

// From FFmpeg 6.1 on, a track's side data is part of its codec parameters.
#define ROBOSPOOL_HAS_CODED_SIDE_DATA (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100))

namespace robospool {
namespace {

std::optional<CodecParameters::DisplayMatrix> display_matrix_of(const AVStream& track) {
  size_t size = 0;
#if ROBOSPOOL_HAS_CODED_SIDE_DATA
  const AVPacketSideData* side = av_packet_side_data_get(track.codecpar->coded_side_data,
                                                         track.codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
  const uint8_t* bytes = side != nullptr ? side->data : nullptr;
  if (side != nullptr) size = side->size;
#else
  const uint8_t* bytes = av_stream_get_side_data(&track, AV_PKT_DATA_DISPLAYMATRIX, &size);
#endif
  CodecParameters::DisplayMatrix matrix;
  if (bytes == nullptr || size < sizeof matrix) return std::nullopt;
  std::memcpy(matrix.data(), bytes, sizeof matrix);
  return matrix;
}

/// The matrix {a, b, _, c, d, ...} shows the pixel at (x, y) at (a x + c y, b x + d y).
Orientation orientation_of(const CodecParameters::DisplayMatrix& matrix) {
  const int64_t a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
  if (std::abs(b) > std::abs(a)) return {.transposes = true, .flips_vertically = b < 0, .flips_horizontally = c < 0};
  return {.flips_vertically = d < 0, .flips_horizontally = a < 0};
}

}  // namespace

void FfmpegDeleter::operator()(AVIOContext* io) const {
  av_free(io->buffer);
  avio_context_free(&io);
}

void FfmpegDeleter::operator()(AVFormatContext* container) const {
  if (container->oformat == nullptr) return avformat_close_input(&container);
  avio_closep(&container->pb);
  avformat_free_context(container);
}

std::string ffmpeg_message(int status) {
  char text[AV_ERROR_MAX_STRING_SIZE];
  return av_make_error_string(text, sizeof text, status);
}

void silence_ffmpeg() { av_log_set_level(AV_LOG_QUIET); }

/// SVT-AV1 listens only to the environment, which is safe to change only before there are threads.
[[gnu::constructor]] static void silence_svt_av1() { setenv("SVT_LOG", "0", /*replace=*/0); }

CodecParameters::CodecParameters(const AVCodecParameters& source, AVRational time_base) : tick(time_base) {
  require_memory(avcodec_parameters_copy(codec.get(), &source));
}

CodecParameters::CodecParameters(const CodecParameters& other)
    : tick(other.tick),
      display_matrix(other.display_matrix),
      orientation(other.orientation),
      is_from_our_encoder(other.is_from_our_encoder) {
  require_memory(avcodec_parameters_copy(codec.get(), other.codec.get()));
}

CodecParameters::CodecParameters(const AVStream& track) : CodecParameters(*track.codecpar, track.time_base) {
  display_matrix = display_matrix_of(track);
  if (display_matrix) orientation = orientation_of(*display_matrix);
}

CodecParameters::CodecParameters(const AVCodecContext& encoder) : tick(encoder.time_base), is_from_our_encoder(true) {
  require_memory(avcodec_parameters_from_context(codec.get(), &encoder));
}

bool CodecParameters::matches(const CodecParameters& other) const {
  const AVCodecParameters& a = *codec;
  const AVCodecParameters& b = *other.codec;
  return a.codec_id == b.codec_id && a.width == b.width && a.height == b.height && a.color_range == b.color_range &&
         a.color_space == b.color_space && display_matrix == other.display_matrix &&
         std::equal(a.extradata, a.extradata + a.extradata_size, b.extradata, b.extradata + b.extradata_size);
}

AVStream& CodecParameters::add_track_to(AVFormatContext& muxer) const {
  AVStream* track = avformat_new_stream(&muxer, nullptr);
  if (track == nullptr) throw std::bad_alloc();
  require_memory(avcodec_parameters_copy(track->codecpar, codec.get()));
  track->codecpar->codec_tag = codec->codec_id == AV_CODEC_ID_HEVC ? MKTAG('h', 'v', 'c', '1') : 0;
  track->codecpar->bit_rate = 0;
  track->time_base = tick;
#if !ROBOSPOOL_HAS_CODED_SIDE_DATA
  if (display_matrix) {
    uint8_t* bytes = av_stream_new_side_data(track, AV_PKT_DATA_DISPLAYMATRIX, sizeof *display_matrix);
    if (bytes == nullptr) throw std::bad_alloc();
    std::memcpy(bytes, display_matrix->data(), sizeof *display_matrix);
  }
#endif
  return *track;
}

bool fits_mp4(AVCodecID codec) {
  return avformat_query_codec(av_guess_format("mp4", nullptr, nullptr), codec, FF_COMPLIANCE_NORMAL) == 1;
}

Coding coding_of(AVCodecID codec) {
  switch (codec) {
    case AV_CODEC_ID_H264:
      return Coding::H264;
    case AV_CODEC_ID_HEVC:
      return Coding::Hevc;
    case AV_CODEC_ID_AV1:
      return Coding::Av1;
    case AV_CODEC_ID_MPEG4:
      return Coding::Mpeg4;
    case AV_CODEC_ID_VP9:
      return Coding::Vp9;
    default:
      return Coding::OtherVideo;
  }
}

void reserve_frame(AVFrame& frame, AVPixelFormat format, int height, int width) {
  if (frame.format == format && frame.height == height && frame.width == width && av_frame_is_writable(&frame)) return;
  av_frame_unref(&frame);
  frame.format = format;
  frame.height = height;
  frame.width = width;
  require_memory(av_frame_get_buffer(&frame, 64));
}

}  // namespace robospool
