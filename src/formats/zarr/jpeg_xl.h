#pragma once

#include "base/bytes.h"
#include "model/column_type.h"

namespace robospool::zarr {

/// A chunk that imagecodecs stored as a JPEG XL picture, or as a frame for each row. Throws Corrupt unless it has this
/// shape, axes of one aside.
Bytes decode_jpeg_xl(const Bytes& coded, DType dtype, const Shape& shape);

}  // namespace robospool::zarr
