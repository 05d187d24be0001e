#pragma once

#include <vector>

#include "model/finding.h"
#include "model/schema.h"
#include "views/recipe/formula.h"

namespace robospool::recipe {

/// Gives a derived feature what was known of the elements that it is made from: their names and their roles, and the
/// named ranges of the feature that it replaces. A range whose elements are no longer together is left out, with a
/// warning.
void inherit_meaning(Feature& derived, const std::vector<ElementOrigin>& origins, const Schema& schema,
                     Findings& findings);

}  // namespace robospool::recipe
