#pragma once

#include <map>
#include <memory>
#include <vector>

#include "base/lru_cache.h"
#include "formats/lerobot/layout.h"

namespace robospool::lerobot {

/// Where the rows of each episode are, from reading every data file.
struct RowIndex {
  FileSet files;
  /// By episode_index, in the order of the files.
  std::map<int64_t, std::vector<Run>> runs;
  /// Whether the rows know of every episode in the table, so that the two number them alike.
  bool knows_every_episode = true;
};

/// An episode's rows, where `named`, the file that the table names (null if it is absent), does not simply have them.
/// Throws Corrupt unless the files leave one answer. Empty if there are no rows of this episode anywhere.
std::vector<Run> search_rows(const EpisodeEntry& entry, const DataFile* named, const RowIndex& row_index,
                             Findings& findings);

/// Finds episodes' rows by their episode_index. The other files are searched only when the table's word fails.
/// Safe to use from many threads.
class RowFinder {
 public:
  /// The layout must outlive it. `memory` bounds the footers kept, beyond one for each thread.
  RowFinder(const Layout& layout, int64_t memory, int threads = 1);

  EpisodeRows find(const EpisodeEntry& entry, Findings& findings) const;

 private:
  std::shared_ptr<const DataFile> open(const FileSet& files, FileId id) const;
  std::shared_ptr<const RowIndex> row_index() const;
  EpisodeRows gather(const FileSet& files, std::span<const Run> runs) const;

  const Layout& layout_;
  mutable LruCache<FileId, DataFile> files_;
  mutable LruCache<int, RowIndex> row_index_{1};
};

}  // namespace robospool::lerobot
