#pragma once

#include <string>

#include "model/format.h"

namespace robospool {

/// `options` with the file that a --recipe names, if it is not a built-in one. Throws Usage if that is no recipe.
ReadOptions with_layout_of(const std::string& recipe, ReadOptions options);

}  // namespace robospool
