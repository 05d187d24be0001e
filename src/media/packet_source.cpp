#include "media/packet_source.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/lru_cache.h"
#include "base/resources.h"
#include "media/spool.h"

namespace robospool {
namespace {

/// Keyed by PacketSource rather than by path, so that a file replaced on disk is never read through the old handle.
LruCache<int64_t, File>& open_files() {
  // Never destroyed: threads may outlive main().
  static auto& files =
      *new LruCache<int64_t, File>(&Budget::open_files(), std::max(16 * Resources::available_threads(), 128));
  return files;
}

std::atomic<int64_t> next_cache_key = 0;

}  // namespace

PacketSource::PacketSource(Bytes content) : content_(std::move(content)) {}

PacketSource::PacketSource(const File& file)
    : path_(file.path()), identity_(file.identity()), cache_key_(next_cache_key++) {
  open_files().get(cache_key_, [&] { return std::make_shared<const File>(file); });
}

Bytes PacketSource::read(int64_t offset, int64_t length) const {
  if (content_) return arrow::SliceBuffer(content_, offset, length);
  Bytes bytes = allocate_bytes(length);
  read_into(offset, length, bytes->mutable_data());
  return bytes;
}

void PacketSource::read_into(int64_t offset, int64_t length, void* out) const {
  if (spool_) return spool_->read_into(offset, length, out);
  if (reader_) return reader_(offset, length, out);
  if (content_) {
    std::memcpy(out, content_->data() + offset, length);
    return;
  }
  thread_local LruCache<int64_t, File>::Hint hint;
  const auto file = open_files().get(cache_key_, [&] { return std::make_shared<const File>(path_); }, hint);
  if (file->identity() != identity_) throw source_changed(path_);
  file->read_into(offset, length, out);
}

bool PacketSource::is_same_as(const PacketSource& other) const {
  if (reader_ || other.reader_) return this == &other;
  return content_ == other.content_ && spool_ == other.spool_ && path_ == other.path_ && identity_ == other.identity_;
}

}  // namespace robospool
