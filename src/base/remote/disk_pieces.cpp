#include "base/remote/disk_pieces.h"

#include <algorithm>
#include <vector>

namespace robospool::remote {
namespace {

struct DiskCaches {
  ForkSafeMutex mutex;
  std::vector<std::weak_ptr<DiskCache>> all;
};

/// Never destroyed, since requests may outlive main().
DiskCaches& disk_caches() {
  static auto& caches = *new DiskCaches;
  return caches;
}

std::shared_ptr<DiskCache> newest_disk_cache() {
  auto& [mutex, all] = disk_caches();
  const std::lock_guard lock(mutex);
  for (; !all.empty(); all.pop_back()) {
    if (auto cache = all.back().lock()) return cache;
  }
  return nullptr;
}

}  // namespace

void keep_pieces_in(const std::shared_ptr<DiskCache>& cache) {
  auto& [mutex, all] = disk_caches();
  const std::lock_guard lock(mutex);
  std::erase_if(all, [](const auto& one) { return one.expired(); });
  all.push_back(cache);
}

void read_piece(const RemoteFile& file, int64_t offset, int64_t length, uint8_t* out) {
  const std::shared_ptr<DiskCache> disk = newest_disk_cache();
  if (!disk) return file.store->read(file.object, offset, length, out);
  const auto key_at = [&](int64_t start) {
    return DiskCache::Key{file.group, Hasher().add(file.identity.hex()).add(offset + start).digest()};
  };
  const auto unit_at = [&](int64_t start) {
    return std::span(out + start, out + std::min(start + kPieceUnit, length));
  };
  std::vector<int64_t> missing;
  for (int64_t start = 0; start < length; start += kPieceUnit) {
    if (!disk->read(key_at(start), unit_at(start))) missing.push_back(start);
  }
  if (missing.empty()) return;
  const int64_t first = missing.front();
  file.store->read(file.object, offset + first, std::min(missing.back() + kPieceUnit, length) - first, out + first);
  for (const int64_t start : missing) disk->write(key_at(start), unit_at(start));
}

}  // namespace robospool::remote
