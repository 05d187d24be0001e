#pragma once

// Every FFmpeg handle, wrapped once. We keep to the calls that versions 5.1 to 8 share. Only src/media includes this.

#include <array>
#include <memory>
#include <new>
#include <optional>
#include <string>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include "media/coding.h"
#include "media/transform.h"

namespace robospool {

struct FfmpegDeleter {
  void operator()(AVCodecContext* context) const { avcodec_free_context(&context); }
  void operator()(AVCodecParameters* parameters) const { avcodec_parameters_free(&parameters); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(SwsContext* scaler) const { sws_freeContext(scaler); }
  /// For one made by avio_alloc_context().
  void operator()(AVIOContext* io) const;
  /// Closes a demuxer, or a muxer with its file.
  void operator()(AVFormatContext* container) const;
};

template <typename T>
using Owned = std::unique_ptr<T, FfmpegDeleter>;

/// Takes what one of FFmpeg's allocators returned.
template <typename T>
Owned<T> own(T* allocated) {
  if (allocated == nullptr) throw std::bad_alloc();
  return Owned<T>(allocated);
}

/// For calls that fail only for want of memory.
inline void require_memory(int status) {
  if (status < 0) throw std::bad_alloc();
}

/// The words for a negative status.
std::string ffmpeg_message(int status);

/// Call before any other use of FFmpeg. Failures reach the user as Errors instead.
void silence_ffmpeg();

struct CodecParameters {
  using DisplayMatrix = std::array<int32_t, 9>;

  CodecParameters(const AVCodecParameters& source, AVRational time_base);
  CodecParameters(const CodecParameters& other);
  explicit CodecParameters(const AVStream& track);
  explicit CodecParameters(const AVCodecContext& encoder);

  /// Whether packets of one can follow packets of the other in one video track. The tick does not matter.
  bool matches(const CodecParameters& other) const;
  /// Adds a track with these parameters to a file that is being written.
  AVStream& add_track_to(AVFormatContext& muxer) const;

  Owned<AVCodecParameters> codec = own(avcodec_parameters_alloc());
  AVRational tick;  // In seconds.
  /// As the file has it, and the nearest flip or right-angled turn.
  std::optional<DisplayMatrix> display_matrix;
  Orientation orientation;
  /// Our encoders close every group of pictures, and their packets are not yet in a file's form.
  bool is_from_our_encoder = false;
  /// See media/whole_file.h. A copy is not marked.
  bool is_kept_whole = false;
};

Coding coding_of(AVCodecID codec);
bool fits_mp4(AVCodecID codec);

/// Gives `frame` pixels of this kind that nobody else refers to, keeping those it has if they will do.
/// Its rows are aligned and padded, as swscale likes them.
void reserve_frame(AVFrame& frame, AVPixelFormat format, int height, int width);

inline AVPixelFormat format_of(const AVFrame& frame) { return static_cast<AVPixelFormat>(frame.format); }

}  // namespace robospool
