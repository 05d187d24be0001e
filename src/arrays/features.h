#pragma once

#include <string>
#include <string_view>

#include "model/schema.h"

/// The names and types that arrays have as features.
namespace robospool::arrays {

/// The model's name for an array of steps: "obs/joint_pos" becomes "observation.joint_pos", and "actions" "action".
std::string step_feature_name(std::string_view path, bool is_camera);

/// Widens a feature's type and shape to hold another episode's values too. Values that still do not fit are an error
/// when they are read.
void widen(Feature& feature, DType dtype, const Shape& shape);

}  // namespace robospool::arrays
