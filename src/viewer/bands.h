#pragma once

#include "model/dataset.h"

namespace robospool::viewer {

/// The labels that hold for runs of an episode's steps: tasks that change, numbered subtasks, ranges and timelines.
/// Each band is {"name", "spans": [[FIRST, END, TEXT], ...]}. A column that is null or makes no sense gives none.
Json describe_bands(const DatasetInfo& info, const Episode& episode);

}  // namespace robospool::viewer
