#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/output.h"

/// TFRecord framing: `u64 length | u32 checksum of the length | payload | u32 checksum of the payload`, back to back.
namespace robospool::rlds {

inline constexpr int64_t kHeaderBytes = 12;
inline constexpr int64_t kFramingBytes = kHeaderBytes + 4;

/// Where a payload lies in its shard.
struct RecordSpan {
  int64_t offset = 0;
  int64_t size = 0;

  /// Where the next record's header starts.
  int64_t end() const { return offset + size + kFramingBytes - kHeaderBytes; }
};

/// CRC32C, masked as TFRecord has it.
uint32_t masked_crc(std::string_view bytes);

/// The length that the first kHeaderBytes of `bytes` state, if its checksum holds.
std::optional<uint64_t> parse_header(std::string_view bytes);

/// The record whose header is at `offset`. Throws unless the header is sound and the record fits the file.
RecordSpan record_at(const File& file, int64_t offset);

struct RecordList {
  std::vector<RecordSpan> records;
  /// What stopped the listing before the end of the file.
  std::optional<Error> damage;
};

/// Hops from header to header, and reads no payload.
RecordList list_records(const File& file, int64_t offset = 0);

/// Throws unless the checksum holds.
Bytes read_payload(const File& file, const RecordSpan& record);

/// The same check, without holding a local payload in memory.
void verify_payload(const File& file, const RecordSpan& record);

/// Whether the payload's checksum holds.
bool is_intact(const File& file, const RecordSpan& record);

/// Marks an Error as damage to a shard.
Error damaged(Error error);

/// Writes a shard, each payload in pieces, so that none need be assembled in memory.
class RecordWriter {
 public:
  explicit RecordWriter(const LocalPath& path);

  /// Exactly `size` bytes must be appended before end_record().
  void begin_record(int64_t size);
  void append(std::string_view bytes);
  void end_record();
  void close();

 private:
  void write(const void* bytes, int64_t size);

  LocalPath path_;
  std::shared_ptr<arrow::io::OutputStream> out_;
  uint32_t running_crc_ = 0;
};

}  // namespace robospool::rlds
