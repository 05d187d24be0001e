#pragma once

#include <optional>
#include <string>

#include "jobs/check/motion_check.h"
#include "jobs/check/takes/footage.h"
#include "jobs/check/takes/series.h"

namespace robospool::takes {

struct Stoppage {
  Stretch steps;
  std::string message;
};

/// The longest stretch in which a camera is blank, or else frozen while the robot moves. `pace` is that of `motion`.
std::optional<Stoppage> stoppage_in(const Footage& footage, const Motion& motion, Series pace, const DatasetInfo& info);

}  // namespace robospool::takes
