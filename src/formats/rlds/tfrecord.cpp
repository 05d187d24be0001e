#include "formats/rlds/tfrecord.h"

#include <algorithm>
#include <bit>

#include <arrow/io/buffered.h>
#include <arrow/memory_pool.h>
#include <isa-l/crc.h>

#include "base/arrow_status.h"
#include "base/interrupt.h"
#include "base/limits.h"

namespace robospool::rlds {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t kCrcStart = 0xFFFFFFFF;
constexpr int64_t kWriteBufferBytes = 256 << 10;

uint32_t extend_crc(uint32_t running, std::string_view bytes) {
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  return bytes.empty() ? running : crc32_iscsi(data, static_cast<int>(bytes.size()), running);
}

uint32_t masked(uint32_t running) { return std::rotr(~running, 15) + 0xA282EAD8; }

template <typename T>
T load(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

/// A local piece is summed while it is still in the processor's cache. A remote one costs a round trip.
int64_t piece_bytes(const File& file) { return file.path().is_local() ? 256 << 10 : limits::kRecordBytes; }

/// Reads a payload in pieces, each to `room_for(its offset)`, and returns whether the checksum holds.
template <typename RoomFor>
bool read_checked(const File& file, const RecordSpan& record, const RoomFor& room_for) {
  uint32_t running = kCrcStart;
  for (int64_t done = 0, size = 0; done < record.size; done += size) {
    size = std::min(piece_bytes(file), record.size - done);
    char* const piece = room_for(done);
    file.read_into(record.offset + done, size, piece);
    running = extend_crc(running, {piece, static_cast<size_t>(size)});
  }
  uint32_t stated = 0;
  file.read_into(record.offset + record.size, sizeof stated, &stated);
  return masked(running) == stated;
}

Error checksum_failure(const File& file, const RecordSpan& record) {
  return damaged({ErrorKind::Corrupt, "the record fails its checksum"})
      .at({.file = file.path().str(), .offset = record.offset - kHeaderBytes});
}

}  // namespace

uint32_t masked_crc(std::string_view bytes) { return masked(extend_crc(kCrcStart, bytes)); }

Error damaged(Error error) {
  return error.classify("tfrecord-damaged")
      .advise("Fetch the shard again, or keep what is sound with robospool repair.");
}

std::optional<uint64_t> parse_header(std::string_view bytes) {
  if (bytes.size() < kHeaderBytes || masked_crc(bytes.substr(0, 8)) != load<uint32_t>(bytes.substr(8))) return {};
  return load<uint64_t>(bytes);
}

RecordSpan record_at(const File& file, int64_t offset) {
  return within({.file = file.path().str(), .offset = offset}, [&]() -> RecordSpan {
    const int64_t room = file.size() - offset - kFramingBytes;
    if (room < 0) throw damaged({ErrorKind::Corrupt, "the shard is cut short in a record's header"});
    char header[kHeaderBytes];
    file.read_into(offset, kHeaderBytes, header);
    const auto size = parse_header({header, kHeaderBytes});
    if (!size) throw damaged({ErrorKind::Corrupt, "a record's header fails its checksum"});
    if (*size > static_cast<uint64_t>(room)) {
      throw damaged({ErrorKind::Corrupt, "the shard is cut short: a record of {} bytes has only {}", *size, room});
    }
    return {offset + kHeaderBytes, limits::check(static_cast<int64_t>(*size), limits::kRecordBytes, "a record's size")};
  });
}

RecordList list_records(const File& file, int64_t offset) {
  RecordList list;
  try {
    for (; offset < file.size(); offset = list.records.back().end()) {
      check_interrupt();
      list.records.push_back(record_at(file, offset));
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Corrupt) throw;
    list.damage = error;
  }
  return list;
}

Bytes read_payload(const File& file, const RecordSpan& record) {
  const Bytes bytes = allocate_bytes(record.size);
  if (!read_checked(file, record, [&](int64_t offset) { return bytes->mutable_data_as<char>() + offset; })) {
    throw checksum_failure(file, record);
  }
  return bytes;
}

void verify_payload(const File& file, const RecordSpan& record) {
  if (!is_intact(file, record)) throw checksum_failure(file, record);
}

bool is_intact(const File& file, const RecordSpan& record) {
  const Bytes piece = allocate_bytes(std::min(record.size, piece_bytes(file)));
  return read_checked(file, record, [&](int64_t /*offset*/) { return piece->mutable_data_as<char>(); });
}

RecordWriter::RecordWriter(const LocalPath& path)
    : path_(path),
      out_(ok(arrow::io::BufferedOutputStream::Create(kWriteBufferBytes, arrow::default_memory_pool(),
                                                      create_file(path)))) {}

void RecordWriter::begin_record(int64_t size) {
  const uint32_t crc = masked_crc({reinterpret_cast<const char*>(&size), sizeof size});
  write(&size, sizeof size);
  write(&crc, sizeof crc);
  running_crc_ = kCrcStart;
}

void RecordWriter::append(std::string_view bytes) {
  if (bytes.empty()) return;
  running_crc_ = extend_crc(running_crc_, bytes);
  write(bytes.data(), std::ssize(bytes));
}

void RecordWriter::end_record() {
  const uint32_t crc = masked(running_crc_);
  write(&crc, sizeof crc);
}

void RecordWriter::close() {
  within({.file = path_.string()}, [&] { ok(out_->Close()); });
}

void RecordWriter::write(const void* bytes, int64_t size) {
  const arrow::Status status = out_->Write(bytes, size);
  if (!status.ok()) within({.file = path_.string()}, [&] { ok(status); });
}

}  // namespace robospool::rlds
