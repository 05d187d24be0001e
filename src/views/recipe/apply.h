#pragma once

#include <memory>
#include <string>

#include "model/dataset.h"
#include "model/finding.h"
#include "views/recipe/recipe.h"

namespace robospool::recipe {

/// What a recipe is applied for.
struct Setting {
  /// The format that the dataset is bound for, if any.
  std::string consumer;
  std::shared_ptr<Findings> findings;
  /// Whether --flip or --rotate follows, which takes the place of a turn that a recipe makes `once`.
  bool user_turns_pictures = false;
  /// The feature of --task-from, which follows, and so must outlast a recipe's `keep`.
  std::string task_from;
};

/// All of the recipe but its `where`. For a format for which a built-in recipe is automatic, it is reversible: it
/// overwrites no numbers, what it derives is marked as added for that format, and what it renames is renamed only
/// there.
DatasetPtr apply(DatasetPtr source, const Recipe& recipe, const Setting& setting);

/// A recipe that has been applied in part.
struct PartlyApplied {
  DatasetPtr dataset;
  /// For apply().
  Recipe rest;
};

/// Applies the entries up to the last that follows a gripper through the episode, if any does. They must come before
/// a cut, since a piece does not show what the gripper was told in the steps around it.
PartlyApplied apply_before_cuts(DatasetPtr source, const Recipe& recipe, const Setting& setting);

/// Applies the built-in recipe that knows this dataset and is automatic for the consumer, if any, and says so.
DatasetPtr apply_unasked(DatasetPtr source, const Setting& setting);

/// Whether apply_unasked() turns the pictures of some datasets of this one's format.
bool may_be_turned_unasked(const DatasetInfo& info);

}  // namespace robospool::recipe
