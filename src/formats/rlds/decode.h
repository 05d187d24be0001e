#pragma once

#include <cstdint>
#include <vector>

#include "formats/rlds/leaf.h"

/// Turns an Example's flat lists back into columns, by the shapes and encodings that features.json declares.
namespace robospool::rlds {

/// What one record holds for one leaf.
struct LeafLists {
  List values;
  List shapes;
  List exact;
  std::vector<List> lengths;
};

/// A column of `rows` rows that refers to none of the lists. Throws Corrupt unless they make exactly that.
ArrayPtr decode_column(const Leaf& leaf, const LeafLists& lists, int64_t rows);

/// A camera's picture file or bare pixels, from the bytes between two bounds of a RecordMap.
Bytes decode_frame(const Leaf& leaf, const Bytes& stored);

/// The Error for a list that does not have the `needed` elements.
Error wrong_count(ListKind kind, std::string_view noun, int64_t found, int64_t needed);

}  // namespace robospool::rlds
