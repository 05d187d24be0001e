#include "formats/rlds/salvage.h"

#include <algorithm>
#include <cstring>

#include "base/interrupt.h"
#include "base/limits.h"

namespace robospool::rlds {
namespace {

constexpr int64_t kSearchBytes = 1 << 20;

/// The offset of the first header from `offset` on that is sound and whose record fits, else the file's size.
int64_t next_header(const File& file, int64_t offset) {
  for (; file.size() - offset > kFramingBytes; offset += kSearchBytes) {
    check_interrupt();
    const Bytes bytes = file.read(offset, std::min(kSearchBytes + kHeaderBytes - 1, file.size() - offset));
    const std::string_view window = view_of(bytes);
    for (int64_t i = 0; i + kHeaderBytes <= std::ssize(window); ++i) {
      int64_t size = 0;
      std::memcpy(&size, window.data() + i, sizeof size);
      const bool fits = size > 0 && size <= file.size() - offset - i - kFramingBytes;
      if (fits && parse_header(window.substr(i))) return offset + i;
    }
  }
  return file.size();
}

}  // namespace

std::vector<ShardPiece> find_pieces(const File& file) {
  std::vector<ShardPiece> pieces;
  for (int64_t offset = 0; offset < file.size();) {
    const RecordList list = list_records(file, offset);
    for (const RecordSpan& record : list.records) pieces.push_back({record});
    if (!list.damage) break;
    if (!list.records.empty()) offset = list.records.back().end();
    Error damage = *list.damage;
    // Where bytes are missing, the last record's length leads past the start of the next.
    if (!list.records.empty() && !is_intact(file, list.records.back())) {
      offset = list.records.back().offset - kHeaderBytes;
      pieces.pop_back();
    }
    const int64_t end = next_header(file, offset + 1);
    const RecordSpan between{offset + kHeaderBytes, end - offset - kFramingBytes};
    const bool is_whole = between.size > 0 && between.size <= limits::kRecordBytes && is_intact(file, between);
    pieces.push_back({is_whole ? std::optional(between) : std::nullopt, std::move(damage)});
    offset = end;
  }
  return pieces;
}

Salvage::Salvage(std::vector<ShardPiece> pieces) : pieces_(std::move(pieces)) {
  for (const ShardPiece& piece : pieces_) ends_.push_back(episodes() + piece.episodes);
}

RecordSpan Salvage::record(int64_t position) const {
  const ShardPiece& piece = pieces_.at(std::ranges::upper_bound(ends_, position) - ends_.begin());
  if (!piece.record) throw Error(*piece.damage);
  return *piece.record;
}

}  // namespace robospool::rlds
