#pragma once

#include <cstddef>
#include <cstdint>

namespace robospool {

/// memcpy for a picture that goes into a batch and is not read again soon. Batches are made ahead and leave the
/// processor's cache before they are used, so it writes past the cache and saves fetching the lines that it replaces.
void streaming_copy(uint8_t* to, const uint8_t* from, size_t size);

}  // namespace robospool
