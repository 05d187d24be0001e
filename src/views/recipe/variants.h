#pragma once

#include <optional>

#include "model/dataset.h"
#include "views/recipe/recipe.h"

/// Which part of a recipe is for a dataset.
namespace robospool::recipe {

/// The recipe joined with the first of its variants that knows the dataset. One without variants is itself, if its own
/// [match] holds.
std::optional<Recipe> matching_variant(const Recipe& recipe, const DatasetInfo& info);

/// The same for a recipe that the user has named, which needs no match unless it has variants. Throws Usage if none is
/// for this dataset.
Recipe variant_for(const Recipe& recipe, const DatasetInfo& info);

/// Records in the dataset, and so in its side file, a built-in recipe that only applies when named. Such a recipe
/// rewrites the action, which must not happen twice.
DatasetPtr with_record_of(DatasetPtr dataset, const Recipe& recipe);
bool has_record(const DatasetInfo& info);
bool has_been_through(const DatasetInfo& info, const Recipe& recipe);

}  // namespace robospool::recipe
