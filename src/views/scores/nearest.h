#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace robospool::scores {

struct Neighbour {
  /// -1 for a point that is alone.
  int64_t point = -1;
  float squared_distance = std::numeric_limits<float>::infinity();
};

/// The nearest other point to each, where `points` holds `width` numbers for one after another. It is exact for up to
/// 2,048 points. For more it takes time about in proportion to their number, and may settle for a point that is nearly
/// as close.
std::vector<Neighbour> nearest_neighbours(std::span<const float> points, int64_t width, int threads);

}  // namespace robospool::scores
