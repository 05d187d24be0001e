#include "formats/rlds/example.h"

#include <algorithm>
#include <cstring>

#include "base/limits.h"
#include "base/text.h"
#include "formats/rlds/wire.h"

namespace robospool::rlds {
namespace {

constexpr int64_t kMostFieldHeaderBytes = 6;

std::string_view describe(ListKind kind) {
  return kind == ListKind::Strings ? "byte strings" : kind == ListKind::Floats ? "floats" : "integers";
}

/// Calls `take` with each occurrence of the list's one field. That is delimited, or else one number of type `unpacked`.
template <typename Take>
void for_each_field(const List& list, ListKind kind, WireType unpacked, const Take& take) {
  require_kind(list.kind, list.body.empty(), kind);
  for (std::string_view rest = list.body; !rest.empty();) {
    const WireField field = first_field(rest, std::ssize(rest));
    if (field.number == 1) {
      if (field.type != WireType::Delimited && field.type != unpacked) throw not_an_example();
      take(rest.substr(field.offset, field.size));
    }
    rest.remove_prefix(field.offset + field.size);
  }
}

int64_t field_bytes(int64_t size) { return 1 + varint_bytes(size) + size; }

void open_field(RecordWriter& out, uint32_t number, int64_t size) {
  std::string header(1, static_cast<char>(number << 3 | static_cast<uint32_t>(WireType::Delimited)));
  append_varint(header, size);
  out.append(header);
}

}  // namespace

Error not_an_example() { return damaged({ErrorKind::Corrupt, "the record is not a valid tf.train.Example"}); }

void require_kind(ListKind kind, bool is_empty, ListKind expected) {
  if (is_empty || kind == expected) return;
  throw Error(ErrorKind::Corrupt, "the record holds {} where features.json implies {}", describe(kind),
              describe(expected))
      .classify("column-type-drift");
}

std::vector<std::string_view> strings_of(const List& list) {
  std::vector<std::string_view> values;
  for_each_field(list, ListKind::Strings, WireType::Delimited, [&](std::string_view one) { values.push_back(one); });
  return values;
}

std::vector<float> floats_of(const List& list) {
  std::vector<float> values;
  for_each_field(list, ListKind::Floats, WireType::Fixed32, [&](std::string_view packed) {
    if (packed.size() % sizeof(float) != 0) throw not_an_example();
    const size_t before = values.size();
    values.resize(before + packed.size() / sizeof(float));
    std::ranges::copy(packed, reinterpret_cast<char*>(values.data() + before));
  });
  return values;
}

std::vector<int64_t> integers_of(const List& list) {
  std::vector<int64_t> values;
  for_each_field(list, ListKind::Integers, WireType::Varint, [&](std::string_view packed) {
    while (!packed.empty()) values.push_back(static_cast<int64_t>(take_varint(packed)));
  });
  return values;
}

std::string pack_integers(std::span<const int64_t> values) {
  std::string packed;
  packed.reserve(values.size());
  for (const int64_t value : values) append_varint(packed, static_cast<uint64_t>(value));
  return packed;
}

int64_t ExampleBuilder::Item::entry_bytes() const {
  return field_bytes(std::ssize(key)) + field_bytes(field_bytes(list_bytes));
}

void ExampleBuilder::add(std::string key, ListKind kind, std::vector<std::string_view> pieces) {
  Item item{std::move(key), kind, std::move(pieces)};
  for (const std::string_view piece : item.pieces) {
    item.piece_bytes += std::ssize(piece);
    item.list_bytes += field_bytes(std::ssize(piece));
  }
  if (kind != ListKind::Strings) item.list_bytes = item.piece_bytes > 0 ? field_bytes(item.piece_bytes) : 0;
  require_room(item.key, field_bytes(item.entry_bytes()));
  size_ += field_bytes(item.entry_bytes());
  items_.push_back(std::move(item));
}

std::string_view ExampleBuilder::keep(Bytes bytes) { return view_of(kept_.emplace_back(std::move(bytes))); }

void ExampleBuilder::require_room(std::string_view key, int64_t more) const {
  if (size_ + more + kMostFieldHeaderBytes <= limits::kRecordBytes) return;
  const auto largest = std::ranges::max_element(items_, {}, &Item::list_bytes);
  throw Error(ErrorKind::Unsupported, "RLDS keeps an episode in one record of at most {}, and this one is larger",
              format_bytes(limits::kRecordBytes))
      .at({.feature = largest != items_.end() && largest->list_bytes > more ? largest->key : std::string(key)})
      .advise("Make it smaller with --codec jpeg, --resize, --trim or --drop.");
}

int64_t ExampleBuilder::write(RecordWriter& out) const {
  out.begin_record(field_bytes(size_));
  open_field(out, 1, size_);
  for (const Item& item : items_) {
    open_field(out, 1, item.entry_bytes());
    open_field(out, 1, std::ssize(item.key));
    out.append(item.key);
    open_field(out, 2, field_bytes(item.list_bytes));
    open_field(out, static_cast<uint32_t>(item.kind), item.list_bytes);
    if (item.kind != ListKind::Strings && item.piece_bytes > 0) open_field(out, 1, item.piece_bytes);
    for (const std::string_view piece : item.pieces) {
      if (item.kind == ListKind::Strings) open_field(out, 1, std::ssize(piece));
      out.append(piece);
    }
  }
  out.end_record();
  return field_bytes(size_);
}

}  // namespace robospool::rlds
