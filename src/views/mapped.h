#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

/// Features that a program computes for each episode.
struct EpisodeFunction {
  /// Each is added, or replaces the feature of its name and scope, whose roles and element names it keeps if it has the
  /// same shape, but an action is no longer known to be a target or a delta. The step feature of text named "task" sets
  /// the task, whatever the dataset calls it.
  std::vector<Feature> features;
  /// A column for each of `features`. `source` is the episode with at least every feature but its cameras. It is called
  /// from many threads, and only when one of the features is read. Values are converted to the feature's type if that
  /// loses nothing. A column that is left empty keeps the source's values, and is null for a new episode field.
  std::function<std::vector<Column>(int64_t episode, const Episode& source)> compute;
};

DatasetPtr map_episodes(DatasetPtr source, EpisodeFunction function, Findings& findings);

}  // namespace robospool
