#pragma once

#include <cstdint>
#include <set>

#include "base/output.h"

namespace robospool {

/// Locks on ranges of one file's bytes. They hold across threads, processes and machines, and end with this object or
/// with its process, so a killed run leaves none behind.
///
/// Some file systems have no such locks. There, whoever holds any range has its name in the file, and nobody else gets
/// any: try_lock() and wait_for() throw, and say why.
class FileLock {
 public:
  /// A length of 0 reaches to the end.
  struct Range {
    int64_t first = 0;
    int64_t length = 0;
  };

  /// Makes the file if need be, and locks nothing yet.
  explicit FileLock(LocalPath file);
  ~FileLock();
  FileLock(const FileLock&) = delete;

  /// False if another holds any of it.
  bool try_lock(Range range) { return lock(range, /*waits=*/false); }
  void wait_for(Range range) { lock(range, /*waits=*/true); }
  void unlock(Range range);

  /// Whether anybody holds a lock on `file`, which need not exist.
  static bool is_held(const LocalPath& file);

 private:
  bool lock(Range range, bool waits);
  void claim();
  void drop_claim();

  const LocalPath file_;
  const int descriptor_;
  /// Where there are no locks: the first byte of each range that is held.
  std::set<int64_t> claimed_;
};

}  // namespace robospool
