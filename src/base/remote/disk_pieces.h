#pragma once

#include <cstdint>
#include <memory>

#include "base/disk_cache.h"
#include "base/remote/piece_cache.h"

namespace robospool::remote {

/// Pieces begin at multiples of this, and end at one or with their file.
inline constexpr int64_t kPieceUnit = 128 << 10;

/// For as long as the cache lives, the process looks there before it makes a request, and keeps there what comes.
/// Of several, the newest serves.
void keep_pieces_in(const std::shared_ptr<DiskCache>& cache);

/// Reads a piece, with at most one request.
void read_piece(const RemoteFile& file, int64_t offset, int64_t length, uint8_t* out);

}  // namespace robospool::remote
