#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <arrow/io/interfaces.h>

#include "base/file.h"
#include "base/fork_safe_mutex.h"

namespace robospool {

/// A file for a reader of Arrow's that is kept for long, and so must hold no descriptor. It is open only while it is
/// read, and must then be what it was at first. It has no position: only ReadAt() works. Safe to use from many threads.
class ReopenedFile final : public arrow::io::RandomAccessFile {
 public:
  explicit ReopenedFile(Path path) : path_(std::move(path)) {}

  /// Reads share the result for as long as it is held.
  std::shared_ptr<const File> open();

  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t length, bool allow_short_read, void* out) override;
  arrow::Result<Bytes> ReadAt(int64_t offset, int64_t length, bool allow_short_read) override;
  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t length, void* out) override {
    return ReadAt(offset, length, true, out);
  }
  arrow::Result<Bytes> ReadAt(int64_t offset, int64_t length) override { return ReadAt(offset, length, true); }
  arrow::Result<int64_t> GetSize() override;

  arrow::Result<int64_t> Read(int64_t /*length*/, void* /*out*/) override { return no_position(); }
  arrow::Result<Bytes> Read(int64_t /*length*/) override { return no_position(); }
  arrow::Status Seek(int64_t /*position*/) override { return no_position(); }
  arrow::Result<int64_t> Tell() const override { return no_position(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  static arrow::Status no_position() { return arrow::Status::NotImplemented("this file has no position"); }

  const Path path_;
  ForkSafeMutex mutex_;
  std::optional<FileIdentity> identity_;
  std::weak_ptr<const File> file_;
};

}  // namespace robospool
