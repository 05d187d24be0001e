#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "base/file.h"

namespace robospool {

class Spool;

/// The bytes that a sample table's offsets refer to, in memory, a spool or a file. It holds no descriptor: files are
/// opened on demand, through one bounded cache for the process, and must then be what they were at first.
class PacketSource {
 public:
  using Reader = std::function<void(int64_t offset, int64_t length, void* out)>;

  explicit PacketSource(Bytes content);
  /// For packets that lie scattered among other data.
  explicit PacketSource(Reader reader) : reader_(std::move(reader)) {}
  explicit PacketSource(const File& file);
  explicit PacketSource(std::shared_ptr<const Spool> spool) : spool_(std::move(spool)) {}

  Bytes read(int64_t offset, int64_t length) const;
  void read_into(int64_t offset, int64_t length, void* out) const;

  /// Empty unless it is a file.
  const Path& path() const { return path_; }
  bool is_same_as(const PacketSource& other) const;
  const FileIdentity& identity() const { return identity_; }
  bool is_scattered() const { return reader_ != nullptr; }
  int64_t memory_size() const { return content_ ? content_->size() : 0; }

 private:
  Bytes content_;  // Null unless they are in memory.
  std::shared_ptr<const Spool> spool_;
  Reader reader_;
  Path path_;
  FileIdentity identity_;
  int64_t cache_key_ = 0;
};

}  // namespace robospool
