#pragma once

#include <optional>
#include <span>
#include <vector>

#include "jobs/check/takes/footage.h"
#include "jobs/check/takes/series.h"
#include "model/dataset.h"
#include "model/finding.h"

/// Pictures change when the robot moves. A camera in which they do so markedly earlier or later is out of step.
namespace robospool::takes {

/// How the changes of one camera's pictures agree with the robot's pace in one episode.
struct CameraTiming {
  int64_t episode;
  /// The steps by which the pictures come after the joints where they agree best, and the correlation there.
  int64_t lag;
  double fit;
  /// The correlation as they are stored.
  double stored_fit;
  bool is_long;
};

/// It goes by the sizes of the packets if the pictures were not decoded. Empty if the episode is too short to tell.
std::optional<CameraTiming> timing_of(int64_t episode, const Footage& footage, Series pace, const DatasetInfo& info);

void report_camera_lags(const DatasetInfo& info, const Feature& camera, std::span<const CameraTiming> timings,
                        Findings& findings);

}  // namespace robospool::takes
