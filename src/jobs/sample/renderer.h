#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "base/bytes.h"
#include "jobs/sample/demonstration.h"

namespace robospool::sample {

enum class Viewpoint { Front, Left, Right, Wrist };

/// Draws the made-up scene from one camera. Its pictures have texture, shading and sensor noise, so that they cost a
/// codec about what footage does. Safe to use from many threads.
class Renderer {
 public:
  Renderer(Viewpoint viewpoint, int height, int width) : viewpoint_(viewpoint), height_(height), width_(width) {}

  /// Bare RGB pixels.
  Bytes render(const Demonstration& demonstration, int64_t step) const;

 private:
  Viewpoint viewpoint_;
  int height_;
  int width_;
  /// What a fixed camera sees of the empty room.
  mutable std::vector<uint8_t> room_;
  mutable std::once_flag room_painted_;
};

}  // namespace robospool::sample
