#pragma once

#include "arrays/tree.h"
#include "base/error.h"

namespace robospool::arrays {

/// The Error for a file whose layout is not known. It shows the file's tree, and a recipe guessed from it.
Error unknown_layout(const Tree& tree);

/// The Error for a file that has no array.
Error nothing_recorded();

}  // namespace robospool::arrays
