#pragma once

#include <string_view>

namespace robospool {

/// Under Feature::declarations, it records that a camera has been flipped or rotated, or may have been, by a function.
inline constexpr std::string_view kTurned = "turned";

}  // namespace robospool
