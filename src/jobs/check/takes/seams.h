#pragma once

#include <optional>
#include <vector>

#include "jobs/check/motion_check.h"
#include "jobs/check/takes/footage.h"
#include "jobs/check/takes/series.h"

/// Places where an episode goes on with the steps or the pictures of another take. Each is the first step after one.
namespace robospool::takes {

/// Where several joints are at once somewhere else.
std::vector<int64_t> leaps_in(const Motion& motion, const DatasetInfo& info);

/// Where the scene is at once another, while the robot is slow. It finds takes that end where the next begins.
std::vector<int64_t> scene_changes_in(const Footage& footage, Series pace);

/// A change of scene within a few steps of either end, as when video was cut in the wrong place.
std::optional<int64_t> cut_near_an_end(const Footage& footage);

}  // namespace robospool::takes
