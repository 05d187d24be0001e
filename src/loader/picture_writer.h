#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "loader/batch_layout.h"
#include "media/frame_reader.h"

namespace robospool {

/// A place in a batch that is to hold a frame.
struct PictureSlot {
  int64_t frame;
  uint8_t* pixels;
  /// Random bits that place the crop.
  uint64_t crop_seed;
  size_t sample;
};

/// Decodes frames into batches: straight into place, unless they are cropped or turned channels first.
/// For one thread at a time.
class PictureWriter {
 public:
  explicit PictureWriter(const PictureOptions& options) : options_(options) {}

  /// The slots all want one frame, which is decoded once. See FrameReader::read() for `more_follow`.
  void write(const Field& field, const Clip& clip, std::span<const PictureSlot> slots, bool more_follow);

 private:
  void decode(const Field& field, const Clip& clip, int64_t frame, uint8_t* pixels, bool more_follow);
  void place(const PictureShape& shape, const uint8_t* pixels, const PictureSlot& slot) const;

  const PictureOptions options_;
  FrameReader reader_;
  std::vector<uint8_t> scratch_;
};

}  // namespace robospool
