#include "media/composition_offsets.h"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace robospool {
namespace {

constexpr int64_t kLongBoxHeader = 16;
constexpr int64_t kLargestMovieBox = 256 << 20;
constexpr int kMostBoxesBeforeMovie = 16;
/// FFmpeg takes a table with a larger offset for damaged.
constexpr int64_t kLargestCompositionOffset = 1 << 28;

/// Big-endian. Zero past the end.
uint32_t word_at(std::string_view bytes, size_t position) {
  if (position + 4 > bytes.size()) return 0;
  uint32_t word = 0;
  for (const char byte : bytes.substr(position, 4)) word = word << 8 | static_cast<uint8_t>(byte);
  return word;
}

struct BoxHeader {
  std::string_view type;
  int64_t header_size;
  int64_t size;
};

/// Of the box that `bytes` begin with, if it fits in `room`.
std::optional<BoxHeader> box_header(std::string_view bytes, int64_t room) {
  if (bytes.size() < 8) return std::nullopt;
  BoxHeader box{bytes.substr(4, 4), 8, word_at(bytes, 0)};
  if (box.size == 1) {
    box.header_size = kLongBoxHeader;
    box.size = static_cast<int64_t>(uint64_t{word_at(bytes, 8)} << 32 | word_at(bytes, 12));
  }
  return box.size >= box.header_size && box.size <= room ? std::optional(box) : std::nullopt;
}

std::vector<std::string_view> boxes_named(std::string_view content, std::string_view type) {
  std::vector<std::string_view> found;
  while (const auto box = box_header(content, std::ssize(content))) {
    if (box->type == type) found.push_back(content.substr(box->header_size, box->size - box->header_size));
    content.remove_prefix(box->size);
  }
  return found;
}

/// Empty unless there is exactly one at each level.
std::string_view box_at(std::string_view content, std::initializer_list<std::string_view> path) {
  for (const std::string_view type : path) {
    const auto found = boxes_named(content, type);
    content = found.size() == 1 ? found.front() : std::string_view();
  }
  return content;
}

Bytes read_movie_box(const File& file) {
  int64_t offset = 0;
  for (int i = 0; i < kMostBoxesBeforeMovie; ++i) {
    const Bytes start = file.read(offset, std::min(kLongBoxHeader, file.size() - offset));
    const auto box = box_header(view_of(start), file.size() - offset);
    if (!box) break;
    if (box->type == "moov" && box->size <= kLargestMovieBox) {
      return file.read(offset + box->header_size, box->size - box->header_size);
    }
    offset += box->size;
  }
  return bytes_of({});
}

int64_t track_id_of(std::string_view track) {
  const std::string_view header = box_at(track, {"tkhd"});
  const bool has_long_times = header.starts_with('\1');
  return word_at(header, has_long_times ? 20 : 12);
}

}  // namespace

std::vector<int32_t> read_composition_offsets(const File& file, int64_t track_id, int64_t samples) {
  const Bytes movie = read_movie_box(file);
  std::vector<std::string_view> tracks = boxes_named(view_of(movie), "trak");
  std::erase_if(tracks, [&](std::string_view track) { return track_id_of(track) != track_id; });
  if (tracks.size() != 1 || word_at(box_at(tracks.front(), {"edts", "elst"}), 4) > 1) return {};

  // After the version and the number of entries, each entry is a count of samples and their offset.
  const std::string_view table = box_at(tracks.front(), {"mdia", "minf", "stbl", "ctts"});
  if (table.size() != 8 + 8 * size_t{word_at(table, 4)}) return {};
  std::vector<int32_t> offsets;
  offsets.reserve(samples);
  for (size_t entry = 8; entry < table.size(); entry += 8) {
    const int64_t count = word_at(table, entry);
    const auto offset = static_cast<int32_t>(word_at(table, entry + 4));
    if (count > samples - std::ssize(offsets) || std::abs(int64_t{offset}) >= kLargestCompositionOffset) return {};
    for (int64_t i = 0; i < count; ++i) offsets.push_back(offset);
  }
  if (std::ssize(offsets) != samples) return {};
  return offsets;
}

}  // namespace robospool
