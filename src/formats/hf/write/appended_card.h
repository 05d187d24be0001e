#pragma once

#include <string>
#include <vector>

#include "formats/hf/layout.h"

namespace robospool::hf {

struct AddedShards {
  std::string split;
  /// In the order of their rows.
  std::vector<Path> files;
  int64_t rows = 0;
  int64_t bytes = 0;
};

/// The README.md of a Hub repository, and what appending changes in it: the patterns of its default configuration and
/// the counts that the library verifies.
class AppendedCard {
 public:
  /// Throws Unsupported where the library takes patterns or counts from another file.
  explicit AppendedCard(const Path& root);

  /// Where the configuration's patterns start.
  const Path& base() const { return base_; }
  /// Throws Unsupported if a new file would become part of another configuration too.
  void require_outside_other_configs(const Path& file) const;
  /// The card under which each split has its shards in `layout` and then those added.
  std::string text(const Layout& layout, const std::vector<AddedShards>& added) const;

 private:
  std::string text_;
  Json configs_;
  size_t config_ = 0;
  /// The position of that configuration's entry under `dataset_info`, if it has one.
  std::optional<size_t> info_;
  Path root_;
  Path base_;
};

}  // namespace robospool::hf
