#pragma once

#include <cstdint>
#include <span>

#include "base/hash.h"

namespace robospool {

/// The descriptor of a new file in memory for a MemoryCache, or -1 if the system gives none. With a size of 0, the
/// first cache to open it chooses.
int make_cache_memory(int64_t size = 0);

/// Values in memory that several processes may share. A key always stands for the same bytes. Nothing is ever removed:
/// under a shuffle, replacing one value by another would gain nothing. It has no lock, so any user may be killed or
/// fork at any moment. Pages are taken as it fills, and go back when its last user ends.
class MemoryCache {
 public:
  /// Over the file of make_cache_memory(), which may then be closed, or with -1 over one of its own. `size` is for a
  /// file that has none yet. All its users must give the same `typical_value`, the bytes for which its table is laid
  /// out. If the system refuses the memory, it holds nothing.
  MemoryCache(int descriptor, int64_t size, int64_t typical_value);
  MemoryCache(const MemoryCache&) = delete;
  ~MemoryCache();

  /// `is_final` says that `out` will not be read soon, and need not be in the processor's cache.
  bool read(const Digest& key, std::span<uint8_t> out, bool is_final = false) const;
  /// Whether it holds the value now.
  bool write(const Digest& key, std::span<const uint8_t> value);

  int64_t size() const;
  int64_t limit() const { return limit_; }

 private:
  struct Node;

  int64_t& bucket_of(const Digest& key) const;
  const Node* find(const Digest& key, size_t size) const;

  uint8_t* memory_ = nullptr;
  int64_t limit_ = 0;
  int64_t buckets_ = 0;
  /// Where the nodes begin.
  int64_t first_ = 0;
};

}  // namespace robospool
