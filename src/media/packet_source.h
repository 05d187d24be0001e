#pragma once

#include <cstdint>
#include <memory>

#include "base/file.h"

namespace robospool {

class Spool;

/// The bytes that a sample table's offsets refer to, in memory, a spool or a file. It holds no descriptor: files are
/// opened on demand, through one bounded cache for the process, and must then be what they were at first.
class PacketSource {
 public:
  explicit PacketSource(Bytes content);
  explicit PacketSource(const File& file);
  explicit PacketSource(std::shared_ptr<const Spool> spool) : spool_(std::move(spool)) {}

  Bytes read(int64_t offset, int64_t length) const;
  void read_into(int64_t offset, int64_t length, void* out) const;

  /// Empty for bytes in memory.
  const Path& path() const { return path_; }
  bool is_same_as(const PacketSource& other) const;
  int64_t memory_size() const { return content_ ? content_->size() : 0; }

 private:
  Bytes content_;  // Null for a file.
  std::shared_ptr<const Spool> spool_;
  Path path_;
  FileIdentity identity_;
  int64_t cache_key_ = 0;
};

}  // namespace robospool
