#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "base/fork_safe_mutex.h"
#include "base/path.h"

namespace robospool {

struct FileStatus {
  Entry::Type type = Entry::Type::Absent;
  FileIdentity identity;

  bool operator==(const FileStatus&) const = default;
};

/// Of a local file, through any link. Throws Io if the system refuses to tell.
FileStatus status_of(const std::string& path);
FileStatus status_of(int descriptor);

/// The local files of a dataset as they were when it was opened. It serves Path::pinned().
///
/// Listing every file up front would make opening slow, so each is recorded when it is first looked at, and must keep
/// that identity. At first sight, a file counts as changed if its ctime is later than the snapshot, or if a folder or
/// link on the way to it has been exchanged. Safe to use from many threads, and after fork().
class Snapshot {
 public:
  explicit Snapshot(std::string root);

  /// Whether a fresh look at a path shows what was there at the time of the snapshot.
  bool admits(const Entry& entry);
  /// Whether the nearest folder above `path` has neither gained nor lost an entry.
  bool has_same_neighbours(const std::string& path) const;
  void remember_listing(const std::string& folder, std::span<const Entry> entries);

 private:
  std::optional<FileStatus> recall(const std::string& path);
  void remember(const std::string& path, const FileStatus& status);
  bool is_later(int64_t changed_ns) const;
  bool was_put_in_place_later(const std::string& path) const;
  bool has_same_folders(const std::string& path);

  const std::string root_;
  const int64_t taken_ns_;
  ForkSafeMutex mutex_;
  /// By the hash of the path, since a Zarr store has millions.
  std::unordered_map<size_t, FileStatus> seen_;
};

}  // namespace robospool
