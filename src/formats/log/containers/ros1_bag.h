#pragma once

#include <cstdint>
#include <string>

#include "formats/log/containers/scan.h"
#include "formats/log/containers/source.h"

namespace robospool::logs {

/// Reads the chunks in order, so it needs no index.
void scan_ros1_bag(const Source& source, Scan& scan);

/// The records in the compressed chunk at `offset`.
std::string inflate_ros1_chunk(const Source& source, int64_t offset);

}  // namespace robospool::logs
