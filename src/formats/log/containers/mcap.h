#pragma once

#include <cstdint>
#include <string>

#include "formats/log/containers/scan.h"
#include "formats/log/containers/source.h"

namespace robospool::logs {

/// Reads the records in order and uses no index. The checksums of chunks and of the data section are verified.
void scan_mcap(const Source& source, Scan& scan);

/// The records in the compressed chunk at `offset`.
std::string inflate_mcap_chunk(const Source& source, int64_t offset);

}  // namespace robospool::logs
