#pragma once

#include "base/options.h"
#include "model/format.h"

namespace robospool {

OptionTable options_of(Resources& resources);
/// The formats' own options for reading, the cache's folder and the resources.
OptionTable options_of(ReadOptions& reading);
/// --recipe, for a job without view options. Only the recipe's [source] table counts.
OptionTable source_recipe_option(ReadOptions& reading);

/// What shapes the reading, by flag. A job that resumes must have the same.
Json conditions_of(const ReadOptions& reading);

}  // namespace robospool
