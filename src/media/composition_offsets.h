#pragma once

#include <cstdint>
#include <vector>

#include "base/file.h"

namespace robospool {

/// How much later than it is decoded each sample of an MP4 track is shown, from its `ctts` box. Empty unless that
/// plainly covers `samples` samples, and no edit list could have put them in another order.
std::vector<int32_t> read_composition_offsets(const File& file, int64_t track_id, int64_t samples);

}  // namespace robospool
