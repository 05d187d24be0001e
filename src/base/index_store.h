#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/output.h"
#include "base/path.h"

namespace robospool {

/// Keeps what was learned by scanning a data file (lengths, offsets) outside the dataset, which may be read-only.
/// There is one entry for each file, so indexing resumes where it stopped. An entry that is damaged, or whose file has
/// another identity now, counts as absent. Many threads and processes may share a folder.
class IndexStore {
 public:
  /// The default is $ROBOSPOOL_CACHE, else robospool/index under the user's cache folder. A user who has none
  /// gets /dev/null, below which nothing can be kept.
  explicit IndexStore(LocalPath folder = {});

  /// `kind` names the entry's layout and its version, with any option that shapes it: "rlds-1".
  /// The bytes are mapped, and aligned to 8.
  std::optional<Bytes> find(const Entry& file, std::string_view kind) const;

  /// find(), else what `scan` returns, stored for next time. A store that cannot be written only costs time.
  Bytes get(const Entry& file, std::string_view kind, const std::function<std::string()>& scan) const;

  const LocalPath& folder() const { return folder_; }

 private:
  LocalPath entry_path(const Entry& file, std::string_view kind) const;

  LocalPath folder_;
};

}  // namespace robospool
