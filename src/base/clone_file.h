#pragma once

#include "base/file.h"
#include "base/output.h"

namespace robospool {

/// Makes a new file with the content of a local one. Where the file system can (XFS, Btrfs, ZFS), the two share their
/// blocks until either is written. Otherwise the kernel or the file server copies, and failing that we do.
void clone_file(const File& from, const LocalPath& to);

}  // namespace robospool
