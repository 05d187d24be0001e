#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "loader/batch_layout.h"
#include "loader/cache/picture_cache.h"
#include "media/frame_reader.h"

namespace robospool {

/// A place in a batch that is to hold a frame.
struct PictureSlot {
  int64_t frame;
  uint8_t* pixels;
  /// The sample's.
  uint64_t seed;
  size_t sample;
};

/// Decodes frames into batches: straight into place, unless they are cropped or augmented. For one thread at a time.
class PictureWriter {
 public:
  explicit PictureWriter(PictureCache& cache) : cache_(cache) {}

  /// The slots all want one frame, which is decoded once. See FrameReader::read() for `more_follow`.
  void write(const Field& field, const Field::Origin& origin, size_t source, int64_t episode, const Clip& clip,
             std::span<const PictureSlot> slots, bool more_follow);

 private:
  void decode(const Field& field, const Clip& clip, int64_t frame, uint8_t* pixels, bool as_planes, bool more_follow);
  void place(const Field& field, bool jitters, const uint8_t* pixels, const PictureSlot& slot);

  PictureCache& cache_;
  FrameReader reader_;
  std::vector<uint8_t> decoded_;
  std::vector<uint8_t> augmented_;
};

}  // namespace robospool
