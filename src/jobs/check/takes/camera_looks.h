#pragma once

#include <map>
#include <memory>
#include <vector>

#include "jobs/check/takes/footage.h"
#include "model/dataset.h"
#include "model/finding.h"

/// Holds what a camera shows in each episode to what it shows in the others, and to what the other cameras show.
namespace robospool::takes {

/// One camera in one episode, in which it neither froze nor went blank.
struct Impression {
  /// How much there is to see: the contrast of its pictures, or if they were not decoded the size of its key frames.
  /// Only those of one `coding` compare. It is 0 if nothing tells.
  float detail = 0;
  Coding coding = Coding::Raw;
  std::unique_ptr<const Look> look;
};

Impression impression_of(const Footage& footage, Coding coding);

/// By the camera's position among the features, and then by episode.
using Impressions = std::map<size_t, std::vector<Impression>>;

/// Cameras that are nearly blank, exchanged or in the wrong colours. Returns the episodes of the first two kinds.
std::vector<int64_t> report_looks(const DatasetInfo& info, const Impressions& impressions, Findings& findings);

}  // namespace robospool::takes
