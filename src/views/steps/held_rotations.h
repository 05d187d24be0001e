#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "model/schema.h"

namespace robospool {

/// Finds the quaternions and matrices among the elements of `run`, a delta with no form, since these must not be
/// summed. `elements` has sampled values for each element of the feature, and may have NaN.
///
/// Each result is a Delta with its form, or an Action where the elements hold a rotation whose form is in doubt.
std::vector<RoleRun> find_held_rotations(const Feature& feature, const RoleRun& run,
                                         const std::vector<std::vector<double>>& elements);

/// Whether the name of the feature or of its element has one of these parts, in either case.
bool is_named_with(const Feature& feature, int64_t element, std::initializer_list<std::string_view> parts);

}  // namespace robospool
