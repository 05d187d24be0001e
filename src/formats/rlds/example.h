#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "formats/rlds/tfrecord.h"

/// A record's payload is a tf.train.Example: a map from keys to lists of byte strings, floats or integers.
namespace robospool::rlds {

/// The first three are protobuf's field numbers.
enum class ListKind : uint32_t { Absent = 0, Strings = 1, Floats = 2, Integers = 3, Untyped = 4 };

/// The body of one list message.
struct List {
  ListKind kind = ListKind::Absent;
  std::string_view body;
};

/// Throws Corrupt if a list that is not empty is of another kind. So do the three below.
void require_kind(ListKind kind, bool is_empty, ListKind expected);
/// They point into the list.
std::vector<std::string_view> strings_of(const List& list);
std::vector<float> floats_of(const List& list);
std::vector<int64_t> integers_of(const List& list);

std::string pack_integers(std::span<const int64_t> values);

/// Gathers an Example without copying its values, and writes it in one pass.
class ExampleBuilder {
 public:
  /// `pieces` are the strings, or else runs of packed numbers. They must live until write(); see keep().
  void add(std::string key, ListKind kind, std::vector<std::string_view> pieces);
  /// A view of `bytes` that lives as long as this object.
  std::string_view keep(Bytes bytes);
  /// Throws Unsupported if `more` bytes under `key` would take the record past the limit. add() does so too.
  void require_room(std::string_view key, int64_t more) const;

  /// Returns the size of the payload.
  int64_t write(RecordWriter& out) const;

 private:
  struct Item {
    std::string key;
    ListKind kind;
    std::vector<std::string_view> pieces;
    int64_t piece_bytes = 0;
    int64_t list_bytes = 0;

    int64_t entry_bytes() const;
  };

  std::vector<Item> items_;
  std::vector<Bytes> kept_;
  int64_t size_ = 0;
};

}  // namespace robospool::rlds
