#pragma once

#include <string>

#include "jobs/write/file_lock.h"

namespace robospool {

/// A run's private folder on this machine, for files on their way to a bucket. It lies in $ROBOSPOOL_SCRATCH, else
/// $TMPDIR, else /var/tmp, and goes with this object. Those that killed runs left there go when the next is made.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const LocalPath& path() const { return files_; }
  /// A name that no other run has, on any machine. It has no dot.
  const std::string& run() const { return run_; }
  /// Whether the run of that name had its folder beside this one, and has ended.
  bool has_ended(const std::string& run) const;

 private:
  LocalPath folder_of(const std::string& run) const;
  LocalPath make_folder() const;
  void sweep() const;

  const LocalPath parent_;
  /// How the names of this host's runs start, and of those that share this parent and its locks for certain.
  const std::string host_;
  const std::string place_;
  const std::string run_;
  const LocalPath files_;
  FileLock lock_;
};

}  // namespace robospool
