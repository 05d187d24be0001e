#pragma once

#include "formats/log/containers/source.h"

namespace robospool::logs {

/// Where SQLite keeps the commits that it has not yet moved into `database`.
Path write_ahead_log_of(const Path& database);

/// The database as of its last commit. SQLite would recover the `-wal` file itself, but only by writing beside it.
SourcePtr open_committed(const Path& database);

}  // namespace robospool::logs
