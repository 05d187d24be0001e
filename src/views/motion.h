#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/dataset.h"

namespace robospool {

/// The features that tell whether the robot moves: `action`, `observation.state`, and the vectors below those names.
std::vector<size_t> motion_features(const Schema& schema);

/// From the last step that is still like the first to the first that is already like the last. Empty if nothing moves.
/// Two values are alike within `tolerance` times their element's range over the episode. An element that ranges less
/// than its feature's median one is held to the median, so that the jitter of an unused joint is not taken for motion.
std::optional<StepRange> moving_steps(const Episode& episode, const std::vector<size_t>& features, double tolerance);

}  // namespace robospool
