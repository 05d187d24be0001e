#pragma once

#include <memory>
#include <string_view>

#include "model/dataset.h"
#include "model/finding.h"
#include "model/segments.h"

/// Views that cut, merge or repeat the steps within each episode. Every feature follows its roles, as docs/roles.md
/// says. An edit only decides on a StepMap, and StepEditor does the rest.
namespace robospool {

class StepEditor;

/// `range` is "A:B" as in Python: either side may be empty, and a negative one counts from the end.
DatasetPtr trim_steps(DatasetPtr source, std::string_view range, std::shared_ptr<Findings> findings);

/// Without the steps at either end in which nothing moves, as MotionDetector judges. Their rewards, outcomes and events
/// go to the nearest step that stays.
DatasetPtr trim_idle_steps(DatasetPtr source, double tolerance, std::shared_ptr<Findings> findings);

/// At another rate. Each new step shows the old one nearest in time, the earlier of two that are as near. Throws Usage
/// if an action may be a target or a delta.
DatasetPtr resample_steps(DatasetPtr source, double fps);

/// Makes the rules for segments that each take their own span of an episode of one source.
class StepCutter {
 public:
  explicit StepCutter(const DatasetInfo& source);

  /// Steps past the episode's end are left out.
  std::shared_ptr<const StepRule> rule(const StepRange& steps) const;

 private:
  std::shared_ptr<const StepEditor> editor_;
};

/// Tells writers that episodes may no longer start or end where their video does.
DatasetInfo with_cameras_recut(DatasetInfo info);

}  // namespace robospool
