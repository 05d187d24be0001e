#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/bytes.h"
#include "base/path.h"

namespace arrow::io {
class RandomAccessFile;
}

namespace robospool {

/// An open file: a size, and reads at any offset. Copies share the handle. Safe to use from many threads.
/// Every Error from it names the file; reading past the end is Corrupt. A read never returns bytes that were written
/// after the file was opened: it throws `source-changed`.
class File {
 public:
  /// Opens a file of data. An absent one is Missing, and so is a stand-in for content that was never downloaded: an
  /// empty file (unless `may_be_empty`), a dangling link or a Git LFS pointer.
  explicit File(Path path, bool may_be_empty = false);

  const Path& path() const { return path_; }
  int64_t size() const { return identity_.size; }
  const FileIdentity& identity() const { return identity_; }
  /// Throws `source-changed` if the file has been written since it was opened.
  void require_unchanged() const;

  Bytes read(int64_t offset, int64_t length) const;
  void read_into(int64_t offset, int64_t length, void* out) const;
  /// As read(), but a local file is mapped, so that only the pages touched cost anything. The mapping outlives the
  /// File and holds no descriptor. Whoever keeps it calls require_unchanged(bytes) before each use.
  Bytes map(int64_t offset, int64_t length) const;

  /// For Arrow's own readers. Its reads are checked in the same way.
  const std::shared_ptr<arrow::io::RandomAccessFile>& handle() const { return handle_; }

 private:
  void require_range(int64_t offset, int64_t length) const;
  void refuse_placeholder(bool may_be_empty) const;

  Path path_;
  std::shared_ptr<arrow::io::RandomAccessFile> handle_;
  FileIdentity identity_;
};

/// Throws `source-changed` if these bytes are part of a mapping, and its file has been written since it was opened.
void require_unchanged(const Bytes& bytes);

/// A whole text file of metadata, less its byte-order mark.
std::string read_text(const Path& path);

}  // namespace robospool
