#pragma once

#include <span>
#include <vector>

#include "model/schema.h"
#include "views/steps/step_map.h"

namespace robospool {

/// The column of a step feature with these roles, for the new steps. Labels that point into the episode are only taken
/// along; views/steps/labels.h moves them.
ArrayPtr values_for_steps(const Feature& feature, const std::vector<RoleRun>& roles, const ArrayPtr& column,
                          const StepMap& map);

/// As number_column(), but NaN becomes null if the dtype has none or `has_nulls` says that it was one.
ArrayPtr numbers_or_nulls(std::span<const double> values, DType dtype, bool has_nulls);

}  // namespace robospool
