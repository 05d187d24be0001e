#pragma once

#include "base/resources.h"
#include "jobs/stats.h"
#include "loader/batch_options.h"

namespace robospool {

/// How a loader would draw samples from one dataset. Of `batch`, only the windows and skip_damage matter.
struct Sampling {
  Source source;
  BatchOptions batch;
};

/// Where trainers differ in what they measure.
struct Pooling {
  /// Whether starts and windows also count for the features that are not relative. Otherwise each step does, once.
  bool covers_stored = false;
  /// Leaves out the starts at which a feature's own window is padded.
  bool needs_whole_windows = false;
  /// Gives each position of a window its own dimensions, one position after another.
  bool keeps_positions = false;
};

/// As measure_dataset(), but of the numbers as batches have them before they are normalised: each start once, pooled
/// over the window's positions, padding included. Throws Usage if that leaves nothing to measure.
DatasetStatistics measure_as_sampled(const Sampling& sampling, StatsOptions options, const Pooling& pooling,
                                     const Resources& resources);

}  // namespace robospool
