#include "formats/log/containers/write_ahead_log.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "base/interrupt.h"
#include "base/lru_cache.h"
#include "formats/log/containers/damage.h"

namespace robospool::logs {
namespace {

constexpr int64_t kWalHeaderBytes = 32;
constexpr int64_t kWalFrameHeaderBytes = 24;
/// Its lowest bit is set if the checksums read big-endian words.
constexpr uint32_t kWalMagic = 0x377f0682;

uint32_t wal_word(std::string_view bytes, size_t offset, bool is_big_endian = true) {
  const auto word = RecordBytes(bytes.substr(offset)).number<uint32_t>();
  return is_big_endian ? __builtin_bswap32(word) : word;
}

/// It runs on through the header and all frames.
struct WalChecksum {
  bool is_big_endian = false;
  uint32_t first = 0;
  uint32_t second = 0;

  void add(std::string_view bytes) {
    for (size_t i = 0; i < bytes.size(); i += 8) {
      first += wal_word(bytes, i, is_big_endian) + second;
      second += wal_word(bytes, i + 4, is_big_endian) + first;
    }
  }

  bool matches(std::string_view stored) const { return first == wal_word(stored, 0) && second == wal_word(stored, 4); }
};

struct WalPages {
  int64_t page_size = 0;
  /// The database's length in pages.
  int64_t count = 0;
  /// From a page's number, counted from 0, to the offset of its newest committed content.
  std::map<int64_t, int64_t> offsets;
  bool is_cut = false;
};

WalPages read_wal(const Source& log) {
  WalPages pages;
  Window window(log);
  const std::string header(window.at(0, kWalHeaderBytes));
  WalChecksum checksum{.is_big_endian = (wal_word(header, 0) & 1) != 0};
  checksum.add(header.substr(0, 24));
  pages.page_size = wal_word(header, 8);
  if ((wal_word(header, 0) & ~1U) != kWalMagic || !checksum.matches(header.substr(24)) || pages.page_size < 512 ||
      pages.page_size > 65536 || !std::has_single_bit(static_cast<uint64_t>(pages.page_size))) {
    pages.is_cut = true;
    return pages;
  }
  const int64_t frame_bytes = kWalFrameHeaderBytes + pages.page_size;
  std::map<int64_t, int64_t> pending;
  for (int64_t offset = kWalHeaderBytes; offset < log.size(); offset += frame_bytes) {
    check_interrupt();
    pages.is_cut = true;
    if (log.size() - offset < frame_bytes) break;
    const std::string_view frame = window.at(offset, frame_bytes);
    if (frame.substr(8, 8) != header.substr(16, 8)) {
      // With other salts, it is left from before the log started over.
      pages.is_cut = !pending.empty();
      break;
    }
    checksum.add(frame.substr(0, 8));
    checksum.add(frame.substr(kWalFrameHeaderBytes));
    if (!checksum.matches(frame.substr(16))) break;
    pending[int64_t{wal_word(frame, 0)} - 1] = offset + kWalFrameHeaderBytes;
    if (wal_word(frame, 4) == 0) continue;
    for (const auto& [page, place] : pending) pages.offsets[page] = place;
    pending.clear();
    pages.count = wal_word(frame, 4);
    pages.is_cut = false;
  }
  return pages;
}

class CommittedSource final : public Source {
 public:
  CommittedSource(SourcePtr database, SourcePtr log, std::shared_ptr<const WalPages> pages)
      : database_(std::move(database)), log_(std::move(log)), pages_(std::move(pages)) {}

  int64_t size() const override { return pages_->count == 0 ? database_->size() : pages_->count * pages_->page_size; }
  bool is_cut() const override { return pages_->is_cut; }

  void read_into(int64_t offset, int64_t length, void* out) const override {
    if (pages_->count == 0) return database_->read_into(offset, length, out);
    for (char* to = static_cast<char*>(out); length > 0;) {
      const int64_t within_page = offset % pages_->page_size;
      const int64_t part = std::min(length, pages_->page_size - within_page);
      if (const auto found = pages_->offsets.find(offset / pages_->page_size); found != pages_->offsets.end()) {
        log_->read_into(found->second + within_page, part, to);
      } else if (offset + part <= database_->size()) {
        database_->read_into(offset, part, to);
      } else {
        throw Damage{"a page is in neither the database nor its -wal file"};
      }
      to += part;
      offset += part;
      length -= part;
    }
  }

 private:
  const SourcePtr database_;
  const SourcePtr log_;
  const std::shared_ptr<const WalPages> pages_;
};

}  // namespace

Path write_ahead_log_of(const Path& database) { return database.parent() / (database.name() + "-wal"); }

SourcePtr open_committed(const Path& database) {
  const Entry entry = write_ahead_log_of(database).stat();
  if (entry.type != Entry::Type::File || entry.size <= kWalHeaderBytes) return open_source(database);
  static auto& kept = *new LruCache<std::string, WalPages>(64);
  const SourcePtr log = open_source(entry.path);
  return std::make_shared<CommittedSource>(open_source(database), log, kept.get(cache_key(entry.path), [&] {
    return std::make_shared<const WalPages>(read_wal(*log));
  }));
}

}  // namespace robospool::logs
