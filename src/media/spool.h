#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/output.h"
#include "base/temporary_file.h"

namespace robospool {

/// Coded pictures that wait for their writer. The first few megabytes stay in memory, and the rest go to a file without
/// a name. Threads may append at once, and read once all have done so.
class Spool {
 public:
  /// The file, if it comes to one, is made in `folder`.
  explicit Spool(LocalPath folder) : folder_(std::move(folder)) {}

  /// Returns the offset that the bytes got.
  int64_t append(std::string_view bytes);
  void read_into(int64_t offset, int64_t length, void* out) const;

 private:
  const LocalPath folder_;
  std::mutex mutex_;
  std::string head_;
  std::optional<TemporaryFile> rest_;
  int64_t size_ = 0;
};

}  // namespace robospool
