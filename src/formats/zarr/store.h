#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/path.h"

namespace robospool::zarr {

/// Bytes by key, in a folder or a zip file. No key leads out of it. Safe to use from many threads, and after fork().
class Store {
 public:
  virtual ~Store() = default;

  /// Null if there is no such key. Throws for more than `limit` bytes.
  virtual Bytes get(const std::string& key, int64_t limit) const = 0;
  /// `size` bytes from `offset` on, which counts from the end if it is negative. Null if there is no such key.
  virtual Bytes get_part(const std::string& key, int64_t offset, int64_t size) const = 0;
  /// The names of the folders at a key.
  virtual std::vector<std::string> folders(const std::string& key) const = 0;
};

using StorePtr = std::shared_ptr<const Store>;

/// A zip file's keys start at its outermost group.
StorePtr open_store(const Path& path);

}  // namespace robospool::zarr
