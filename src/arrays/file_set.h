#pragma once

#include <tuple>
#include <vector>

#include "arrays/tree.h"
#include "base/lru_cache.h"
#include "base/path.h"
#include "base/resources.h"

namespace robospool::arrays {

/// An array in one of a dataset's files.
struct Locator {
  size_t file = 0;
  Address address;

  auto operator<=>(const Locator&) const = default;
};

/// A dataset's files. It keeps a bounded number of them open, and of their rows decoded, so that a clip need hold
/// neither. Safe to use from many threads, and after fork().
class FileSet {
 public:
  using Opener = TreePtr (*)(const Path& file);

  FileSet(std::vector<Path> paths, Opener opener, const Resources& resources);

  const std::vector<Path>& paths() const { return paths_; }
  TreePtr tree(size_t file) const;
  /// As Tree::open().
  ArrayHandle array(const Locator& locator) const;
  /// Rows of numbers from the array at `locator`. Unless `is_random_access`, the rows around them are kept for later.
  Bytes rows(const Locator& locator, const Array& array, int64_t first, int64_t count,
             bool is_random_access = false) const;

 private:
  const std::vector<Path> paths_;
  const Opener opener_;
  mutable LruCache<size_t, Tree> trees_;
  mutable LruCache<Locator, Array> arrays_;
  mutable LruCache<std::tuple<Locator, int64_t>, arrow::Buffer> bands_;
};

}  // namespace robospool::arrays
