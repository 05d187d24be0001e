#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "media/clip.h"
#include "media/pixel_histogram.h"
#include "model/column_type.h"

namespace robospool {

struct Schema;
struct Statistics;

/// Consecutive steps of an episode.
struct StepRange {
  int64_t first = 0;
  int64_t count = 0;

  int64_t end() const { return first + count; }
  bool operator==(const StepRange&) const = default;
};

/// One feature of one episode.
struct Column {
  /// Of Feature::type(): a row for each step, or one row for an episode feature. Null for a camera.
  ArrayPtr values;
  /// A camera's frames, one for each step.
  Clip clip;
  /// The source's own statistics of exactly this clip, if it has any. They spare decoding a clip that is only copied.
  std::shared_ptr<const Statistics> stored_statistics;
  /// A sample of the clip's pixels, on the way to a writer that wants statistics.
  std::shared_ptr<const PixelHistogram> pixels;
};

/// It keeps alive all that it refers to, and may outlive its Dataset.
struct Episode {
  int64_t length = 0;
  /// In the order of Schema::features. Those that were not asked for are left empty.
  std::vector<Column> columns;
};

/// The instruction at each step, as a String column. It is empty text where the dataset has none.
ArrayPtr tasks_of(const Schema& schema, const Episode& episode);

}  // namespace robospool
