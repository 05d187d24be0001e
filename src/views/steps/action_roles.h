#pragma once

#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/dataset.h"

/// Tells from the data whether an action that nothing explains is a target, a delta or a velocity.
namespace robospool {

struct InferredActions {
  /// The source, with the roles that were found declared.
  DatasetPtr dataset;
  /// The runs that the data does not explain, by the feature's position. Those that were always zero are not among
  /// them.
  std::vector<std::pair<size_t, RoleRun>> unexplained;
};

/// Reads the numbers of a few episodes, always the same ones, unless there is no open action and no change. It also
/// finds the rotations, grippers and flags within what is called a delta or a velocity.
InferredActions infer_action_roles(DatasetPtr source);

/// The source's info, with only those roles of open actions declared that its numbers leave in no doubt. It reads less
/// than infer_action_roles(), and passes over the episodes that it cannot read.
DatasetInfo with_evident_roles(const Dataset& source);

/// For an `option` whose result depends on the role of these elements.
Error unexplained_action(const Feature& feature, const RoleRun& run, std::string_view option);

}  // namespace robospool
