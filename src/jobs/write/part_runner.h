#pragma once

#include <vector>

#include "base/progress.h"
#include "jobs/write/episode_coder.h"
#include "jobs/write/plan.h"
#include "jobs/write/work_folder.h"

namespace robospool {

/// What it takes to write parts.
struct PartTools {
  const Dataset& dataset;
  const EpisodeWeigher& weigher;
  const EpisodeCoder& coder;
  const Writer& writer;
  WorkFolder& folder;
};

/// Reads, codes, writes and commits these parts, on `resources.threads` threads.
///
/// Each thread takes a part of its own while there are any. Otherwise threads share a part's episodes, an episode's
/// cameras and a long camera's pieces, so that even one episode keeps them all busy. Episodes are written in order
/// either way, and the number in memory is bounded by the threads and by `resources.memory`.
void run_parts(const std::vector<Part>& parts, const PartTools& tools, const Resources& resources, Progress& progress);

}  // namespace robospool
