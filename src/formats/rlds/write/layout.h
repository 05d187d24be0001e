#pragma once

#include <optional>
#include <vector>

#include "formats/rlds/leaf.h"
#include "model/side_file.h"

namespace robospool::rlds {

/// Where each feature goes in a dataset that is to be written.
struct Layout {
  /// features.json.
  Json tree;
  /// Those of the schema, in its order, and then the flags that were added.
  std::vector<Placement> placements;
  /// One for each placement.
  std::vector<Leaf> leaves;
  /// The leaf that repeats the task where trainers look for it, if there is one.
  std::optional<Leaf> task_copy;
  /// Of the episodes that are written.
  Schema schema;
};

/// Starts from the tree that the data once had, if any: features that still fit it stay as they were declared, the
/// other nodes go, and new features are inserted. Throws Unsupported for a feature that RLDS cannot hold.
Layout lay_out(const DatasetInfo& info);

/// For appending to a dataset with this tree, which reads as `existing`. Its leaves stay as they are, and new episode
/// fields are added as optional ones. Throws Unsupported unless `info` fills every other leaf but the two flags, and
/// has no class that a ClassLabel lacks.
Layout extend_layout(Json tree, const Schema& existing, const DatasetInfo& info);

/// What the dataset declared when it was last RLDS (see Metadata::info), or null.
const Json& declaration_of(const DatasetInfo& info);

/// Whether it is `is_first` or `is_last`, which the writer can compute.
bool is_boundary_flag(const Feature& feature);

}  // namespace robospool::rlds
