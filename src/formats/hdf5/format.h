#pragma once

#include "arrays/container.h"
#include "model/format.h"

namespace robospool::hdf5 {

Format format();
const arrays::Container& container();

}  // namespace robospool::hdf5
