#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "media/coding.h"

/// Finds the frames of a bare video that depend on a packet which is not there. Decoders make such frames from
/// the wrong picture, often without a word.
namespace robospool {

/// What a packet's first slice says of its place in the stream.
struct FrameNumber {
  /// H.264's frame_num, or the low bits of HEVC's picture order count.
  int32_t value = 0;
  /// Where the value wraps. It is 0 if the packet starts no frame, or its header cannot be read.
  int32_t modulus = 0;
  /// Whether the next frame counts on from this one. H.264 passes over frames that no other refers to.
  bool is_counted = true;
  /// Whether neither it nor a later frame depends on an earlier one.
  bool is_key = false;
};

/// Reads the packets of one stream in order, and keeps what their parameter sets say.
class FrameNumberReader {
 public:
  FrameNumber read(Coding coding, std::string_view packet);

 private:
  class Bits;
  struct SequenceSet {
    int number_bits = 0;
    bool has_colour_planes = false;
  };
  struct PictureSet {
    uint32_t sequence_set = 0;
    /// Those of a slice header's optional flags.
    int flag_bits_before_type = 0;
    int flag_bits_after_type = 0;
  };

  void read_h264_sequence_set(Bits& bits);
  void read_hevc_sequence_set(Bits& bits);
  void read_picture_set(Bits& bits, bool is_hevc);
  FrameNumber read_slice(Bits& bits, bool is_hevc, int type) const;

  std::map<uint32_t, SequenceSet> sequence_sets_;
  std::map<uint32_t, PictureSet> picture_sets_;
};

/// For each packet, whether one was lost between it and the key frame before. The numbers show most losses. They come
/// round again after a whole group of pictures or a wrap, so a silence of such a length in `times` counts as one too.
/// Of VP9 and AV1 no numbers are read, so any silence with room for a frame counts.
std::vector<bool> frames_after_loss(Coding coding, std::span<const FrameNumber> numbers,
                                    std::span<const int64_t> times);

}  // namespace robospool
