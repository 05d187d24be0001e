#pragma once

#include "arrays/tree.h"
#include "base/path.h"

namespace robospool::zarr {

/// A Zarr group of version 2 or 3, in a folder or a zip file.
arrays::TreePtr open_tree(const Path& path);

}  // namespace robospool::zarr
