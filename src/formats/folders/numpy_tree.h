#pragma once

#include "arrays/tree.h"
#include "base/path.h"

namespace robospool::folders {

/// The arrays of a .npz file, or that of a .npy file at the empty path. An array of Python objects is Unsupported:
/// nothing is ever unpickled.
arrays::TreePtr open_numpy_tree(const Path& path);

}  // namespace robospool::folders
