#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"

namespace robospool {

/// A file without a name, which goes when it is closed. Threads may read and write it at once.
class TemporaryFile {
 public:
  /// `content` is what messages say that it holds: "the numbers". It lies in `folder`, or else in $TMPDIR.
  explicit TemporaryFile(std::string content, std::string folder = {});
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  void write(int64_t offset, int64_t size, const void* bytes) const;
  /// The range must have been written.
  void read_into(int64_t offset, int64_t size, void* bytes) const;

 private:
  Error failure(int number) const;
  template <typename Transfer, typename Byte>
  void transfer_all(Transfer transfer, int64_t offset, int64_t size, Byte* bytes) const;

  const std::string content_;
  const std::string folder_;
  int descriptor_ = -1;
};

}  // namespace robospool
