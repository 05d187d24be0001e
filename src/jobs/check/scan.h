#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/resources.h"
#include "jobs/check/takes/take_check.h"
#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

enum class Depth {
  Columns,    // And the sample tables of videos.
  Checksums,  // Every byte that a checksum covers.
  Pictures,   // Every picture is decoded too.
};

struct ScanResult {
  /// Of the episodes that could be read.
  int64_t steps = 0;
  /// By episode: why it cannot be read. An Error that names a feature harms only that one.
  std::map<int64_t, std::vector<Error>> damage;
  TakeRemedies remedies;
};

/// Reads every episode once, and reports what holds for any format: what cannot be read, and what is of poor quality.
ScanResult scan_episodes(const Dataset& dataset, Depth depth, const Resources& resources, Findings& findings);

}  // namespace robospool
