#pragma once

#include <cstdint>

#include "formats/log/containers/scan.h"

namespace robospool::logs {

/// A ROS 2 bag's .db3 file, in the order of its rows.
void scan_sqlite_bag(const Path& file, Scan& scan);

/// The stored bytes of one message.
Bytes read_sqlite_row(const Path& file, int64_t row);

}  // namespace robospool::logs
