#pragma once

#include <memory>
#include <vector>

#include "base/index_store.h"
#include "base/lru_cache.h"
#include "formats/rlds/metadata.h"
#include "formats/rlds/record_map.h"

namespace robospool::rlds {

struct MappedRecord {
  RecordSpan span;
  RecordMap map;
};

/// A dataset's shards, with what has been learned of them. No file is touched before it is needed.
/// Safe to use from many threads. Errors name the shard.
class ShardSet {
 public:
  ShardSet(std::vector<Shard> shards, KeyTable keys, IndexStore store);

  /// Those that are said to hold episodes.
  const std::vector<Shard>& shards() const { return shards_; }
  const KeyTable& keys() const { return keys_; }
  size_t shard_of(int64_t episode) const;

  /// The process keeps only so many open, so do not keep it.
  std::shared_ptr<const File> file(size_t shard) const;

  /// From the shard's headers alone. The records before any damage can be found.
  RecordSpan find_record(int64_t episode) const;

  /// From the index, which is made for the whole shard if it is not stored. Indexing verifies each record's checksum,
  /// so this throws for a damaged record, and for that one only.
  MappedRecord map_record(int64_t episode) const;
  /// Throws if the record fails its checksum, which is then the cause of whatever else is wrong with it.
  void require_intact(int64_t episode) const;
  bool is_indexed(size_t shard) const;

 private:
  std::shared_ptr<const RecordList> records(size_t shard) const;
  std::optional<RecordSpan> walk_to(size_t shard, int64_t position) const;
  MappedRecord scan_record(int64_t episode) const;
  std::string index_kind(size_t shard) const;
  std::string make_index(size_t shard) const;

  const std::vector<Shard> shards_;
  const KeyTable keys_;
  const IndexStore store_;
  const std::string fingerprint_;
  mutable LruCache<size_t, File> files_;
  mutable LruCache<size_t, RecordList> records_;
  mutable LruCache<size_t, arrow::Buffer> indexes_;
  mutable ForkSafeMutex walking_;
  mutable std::vector<std::vector<RecordSpan>> walked_;
};

}  // namespace robospool::rlds
