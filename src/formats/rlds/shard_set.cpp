#include "formats/rlds/shard_set.h"

#include <algorithm>
#include <cstring>

#include "base/interrupt.h"

namespace robospool::rlds {
namespace {

/// Random steps come from every shard in turn.
constexpr int64_t kMostOpenShards = 2048;
constexpr int64_t kRememberedShards = 8192;  // Each index is a mapping, and a process may have 65,530.

/// A shard's index has one of these for each record, and then their maps. A record that fails its checksum or
/// cannot be mapped has an empty map, and is scanned again for the error if it is ever wanted.
struct IndexRow {
  RecordSpan record;
  int64_t map_offset;
  int64_t map_size;
};

Error fault_of(const Shard& shard, const RecordList& list) {
  return list.damage ? *list.damage : miscounted(shard, std::ssize(list.records));
}

/// An empty shard's file need not exist: TFDS does not open it either.
std::vector<Shard> without_empty(std::vector<Shard> shards) {
  std::erase_if(shards, [](const Shard& shard) { return shard.episodes == 0; });
  return shards;
}

}  // namespace

ShardSet::ShardSet(std::vector<Shard> shards, KeyTable keys, IndexStore store)
    : shards_(without_empty(std::move(shards))),
      keys_(std::move(keys)),
      store_(std::move(store)),
      fingerprint_(keys_.fingerprint()),
      files_(&Budget::open_files(), kMostOpenShards),
      records_(kRememberedShards),
      indexes_(kRememberedShards),
      walked_(shards_.size()) {}

size_t ShardSet::shard_of(int64_t episode) const {
  if (shards_.empty() || episode < 0 || episode >= shards_.back().first_episode + shards_.back().episodes) {
    throw Error(ErrorKind::Usage, "there is no episode {}", episode);
  }
  return std::ranges::upper_bound(shards_, episode, {}, &Shard::first_episode) - shards_.begin() - 1;
}

std::shared_ptr<const File> ShardSet::file(size_t shard) const {
  return files_.get(shard, [&] {
    try {
      return std::make_shared<const File>(shards_[shard].path);
    } catch (const Error& error) {
      if (error.code() != "file-missing") throw;
      throw Error(ErrorKind::Missing, "the shard is missing")
          .at(error.place())
          .classify("tfrecord-shard-missing")
          .advise(
              "Fetch it, choose the shards that are here (--split 'train[:1shard]'), or keep those with "
              "robospool repair --drop-damaged.");
    }
  });
}

std::shared_ptr<const RecordList> ShardSet::records(size_t shard) const {
  return records_.get(shard, [&] {
    auto list = std::make_shared<const RecordList>(list_records(*file(shard)));
    // Extra records or bytes after the last episode are reported here, since no read would reach them.
    if (std::ssize(list->records) + (list->damage ? 1 : 0) > shards_[shard].episodes) {
      throw fault_of(shards_[shard], *list);
    }
    return list;
  });
}

/// Each header of a remote shard would cost a round trip, so they are read no further than needed, with the records
/// around them. Empty if the shard does not end where it should.
std::optional<RecordSpan> ShardSet::walk_to(size_t shard, int64_t position) const {
  const auto source = file(shard);
  std::vector<RecordSpan>& spans = walked_[shard];
  for (std::unique_lock lock(walking_);;) {
    const int64_t known = std::ssize(spans);
    if (position < known) return spans[position];
    const int64_t offset = spans.empty() ? 0 : spans.back().end();
    lock.unlock();
    check_interrupt();
    if (offset == source->size()) return std::nullopt;
    const RecordSpan span = record_at(*source, offset);
    if (known + 1 == shards_[shard].episodes && span.end() != source->size()) return std::nullopt;
    lock.lock();
    if (std::ssize(spans) == known) spans.push_back(span);
  }
}

RecordSpan ShardSet::find_record(int64_t episode) const {
  const size_t shard = shard_of(episode);
  const int64_t position = episode - shards_[shard].first_episode;
  if (shards_[shard].salvage) return shards_[shard].salvage->record(position);
  if (!shards_[shard].path.is_local()) {
    if (const auto span = walk_to(shard, position)) return *span;
  }
  const auto list = records(shard);
  if (position >= std::ssize(list->records)) throw fault_of(shards_[shard], *list).at({.episode = episode});
  return list->records[position];
}

MappedRecord ShardSet::map_record(int64_t episode) const {
  const size_t shard = shard_of(episode);
  if (shards_[shard].salvage) return scan_record(episode);
  const auto index = indexes_.get(shard, [&] {
    return store_.get(shards_[shard].path.stat(), index_kind(shard), [&] { return make_index(shard); });
  });
  const IndexRow* rows = index->data_as<IndexRow>();
  const int64_t row_count = index->size() == 0 ? 0 : rows[0].map_offset / static_cast<int64_t>(sizeof(IndexRow));
  const int64_t position = episode - shards_[shard].first_episode;
  if (position >= row_count || rows[position].map_size == 0) return scan_record(episode);
  const IndexRow& row = rows[position];
  const Bytes owner = std::const_pointer_cast<arrow::Buffer>(index);
  return {row.record, RecordMap(arrow::SliceBuffer(owner, row.map_offset, row.map_size))};
}

void ShardSet::require_intact(int64_t episode) const { verify_payload(*file(shard_of(episode)), find_record(episode)); }

MappedRecord ShardSet::scan_record(int64_t episode) const {
  const RecordSpan span = find_record(episode);
  const auto source = file(shard_of(episode));
  return within({.file = source->path().str(), .episode = episode}, [&]() -> MappedRecord {
    // A local record is verified in small pieces and then scanned in place. A remote one is fetched once for both.
    const bool is_local = source->path().is_local();
    if (is_local) verify_payload(*source, span);
    Payload payload = is_local ? Payload(*source, span) : Payload(read_payload(*source, span));
    return {span, RecordMap::scan(payload, keys_)};
  });
}

bool ShardSet::is_indexed(size_t shard) const {
  return store_.find(shards_[shard].path.stat(), index_kind(shard)).has_value();
}

std::string ShardSet::index_kind(size_t shard) const {
  // Entries of "rlds-2" were made without verifying the records, and are never found under this name.
  return fmt::format("rlds-3 {} {}", fingerprint_, shards_[shard].episodes);
}

std::string ShardSet::make_index(size_t shard) const {
  const auto list = records(shard);
  std::string index(list->records.size() * sizeof(IndexRow), '\0');
  for (int64_t i = 0; i < std::ssize(list->records); ++i) {
    check_interrupt();
    IndexRow row{list->records[i], std::ssize(index), 0};
    try {
      index += view_of(scan_record(shards_[shard].first_episode + i).map.bytes());
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Corrupt) throw;
    }
    row.map_size = std::ssize(index) - row.map_offset;
    std::memcpy(index.data() + i * sizeof row, &row, sizeof row);
  }
  return index;
}

}  // namespace robospool::rlds
