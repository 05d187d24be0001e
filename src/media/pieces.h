#pragma once

// A long clip is coded in pieces, each by an encoder of its own, so that threads can share it. Every piece starts where
// a key frame is due anyway, and equal settings give equal parameter sets, so the packets join into one video.

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/output.h"
#include "media/recode.h"
#include "media/video.h"

namespace robospool {

class Spool;

/// Consecutive frames of a clip.
struct ClipPiece {
  int64_t first = 0;
  int64_t count = 0;
};

/// As recode(), for these frames alone. Errors, sampled pixels and sound go by the whole clip's frames.
Clip recode_piece(const Clip& clip, const ClipPiece& piece, const EncoderSettings& settings, PixelHistogram* seen);

/// Does the work of recode() in pieces that depend on the clip and the settings alone. Memory holds the pieces that are
/// being coded; the finished ones wait in a Spool.
class PiecewiseRecoder {
 public:
  /// `scratch` is a folder with room for the coded clip.
  PiecewiseRecoder(Clip clip, EncoderSettings settings, bool counts_pixels, LocalPath scratch);

  /// At least one.
  size_t piece_count() const { return pieces_.size(); }
  /// To be called once for each piece, in any order and from any threads. The call that ends last gets the whole clip.
  std::optional<Clip> code(size_t piece);
  /// Once the clip is whole: a sample of the pixels that went in, if they were counted.
  const PixelHistogram& pixels() const { return pixels_; }

 private:
  void keep_packets(const ClipPiece& piece, const Video& video);
  void keep_stills(const ClipPiece& piece, const Clip& coded);
  Clip join(const Clip& any_piece);

  const Clip clip_;
  const EncoderSettings settings_;
  const bool counts_pixels_;
  const std::vector<ClipPiece> pieces_;
  const std::shared_ptr<Spool> spool_;
  /// One for each frame, as it lies in the spool. Of a still, only the offset and the size are set.
  std::vector<Video::Packet> packets_;

  std::mutex mutex_;
  size_t pieces_done_ = 0;
  std::shared_ptr<const CodecParameters> parameters_;
  PixelHistogram pixels_;
};

}  // namespace robospool
