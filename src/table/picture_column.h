#pragma once

#include <cstdint>
#include <vector>

#include "base/bytes.h"
#include "base/path.h"
#include "media/clip.h"
#include "model/schema.h"

namespace robospool {

/// The picture files in a column of struct<bytes, path> or of plain binary, without a copy. A row with only a path is
/// read from below `root`. A row with neither is Corrupt, naming the step.
std::vector<Bytes> picture_files(const ArrayPtr& column, const Path& root);

/// A clip of stills as struct<bytes, path>, with null paths.
ArrayPtr picture_column(const Clip& clip);

/// A clip of bare pixels as numbers, in the feature's dtype and shape.
ArrayPtr pixel_column(const Clip& clip, const Feature& feature);

}  // namespace robospool
