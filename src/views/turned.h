#pragma once

#include <string_view>
#include <vector>

#include "model/dataset.h"

namespace robospool {

/// Under Feature::declarations, it records that a camera has been flipped or rotated, or may have been, by a function.
inline constexpr std::string_view kTurned = "turned";

/// The detail of that declaration where a recipe made the turn `once`, since the camera was stored upside down.
inline constexpr std::string_view kTurnedUpright = "upright";

/// Throws Usage if a recipe has turned a camera upright in one dataset, while another has it as the raw files do.
void require_like_turns(const std::vector<const Dataset*>& datasets);

}  // namespace robospool
