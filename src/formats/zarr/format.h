#pragma once

#include "arrays/container.h"
#include "model/format.h"

namespace robospool::zarr {

Format format();
const arrays::Container& container();

}  // namespace robospool::zarr
