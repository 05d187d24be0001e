#pragma once

#include "arrays/tree.h"
#include "formats/zarr/description.h"
#include "formats/zarr/store.h"

namespace robospool::zarr {

/// The array whose chunks lie below `path`.
arrays::ArrayHandle open_stored_array(StorePtr store, std::string path, Description description);

}  // namespace robospool::zarr
