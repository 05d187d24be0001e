#include "formats/rlds/decode.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "formats/rlds/wire.h"
#include "formats/rlds/zlib.h"
#include "model/columns.h"
#include "model/value_json.h"

namespace robospool::rlds {
namespace {

/// For each axis of a column, the length of each list on it. Empty where the size is fixed.
using Lengths = std::vector<std::vector<int64_t>>;

constexpr int64_t kMostValues = limits::kInflatedBytes - 1;
constexpr int64_t kMostEmptyLists = 1 << 20;  // They take memory, but no room in the record.

struct FlatValues {
  ArrayPtr values;
  /// The values in each tensor, where each is a string of its own.
  std::vector<int64_t> tensor_sizes;
};

Error misshapen(const Leaf& leaf, int64_t values) {
  return Error(ErrorKind::Corrupt, "a tensor of {} cannot have the shape {}", counted(values, "value"),
               to_string(leaf.shape))
      .classify("feature-shape-mismatch");
}

/// TFDS would wrap the value around.
Error out_of_range(int64_t value, DType dtype) {
  return Error(ErrorKind::Corrupt, "{} does not fit {}", value, to_string(dtype)).classify("column-type-drift");
}

template <typename To, typename From>
Bytes converted(const std::vector<From>& values, DType dtype) {
  Bytes bytes = allocate_bytes(std::ssize(values) * static_cast<int64_t>(sizeof(To)));
  To* out = bytes->mutable_data_as<To>();
  for (const From value : values) {
    if constexpr (std::is_integral_v<From> && !std::is_same_v<To, bool>) {
      if (!std::in_range<To>(value)) throw out_of_range(value, dtype);
    }
    *out++ = static_cast<To>(value);
  }
  return bytes;
}

Bytes integer_bytes(std::vector<int64_t> values, DType dtype) {
  switch (dtype) {
    case DType::Bool:
      return converted<bool>(values, dtype);
    case DType::Int8:
      return converted<int8_t>(values, dtype);
    case DType::Int16:
      return converted<int16_t>(values, dtype);
    case DType::Int32:
      return converted<int32_t>(values, dtype);
    case DType::UInt8:
      return converted<uint8_t>(values, dtype);
    case DType::UInt16:
      return converted<uint16_t>(values, dtype);
    case DType::UInt32:
      return converted<uint32_t>(values, dtype);
    default:
      return arrow::Buffer::FromVector(std::move(values));  // A uint64 is stored as the int64 with its bits.
  }
}

ArrayPtr decode_values(DType dtype, const List& list) {
  if (!is_number(dtype)) return text_column(strings_of(list), dtype);
  if (!is_float(dtype)) return numbers_from_bytes(dtype, integer_bytes(integers_of(list), dtype));
  std::vector<float> floats = floats_of(list);
  if (dtype == DType::Float16) return number_column(std::vector<double>(floats.begin(), floats.end()), dtype);
  if (dtype == DType::Float64) return numbers_from_bytes(dtype, converted<double>(floats, dtype));
  return numbers_from_bytes(dtype, arrow::Buffer::FromVector(std::move(floats)));
}

/// The size of a tensor's bytes, which are safe to allocate.
int64_t tensor_bytes(const Leaf& leaf, std::string_view stored, int64_t limit) {
  if (leaf.storage == Storage::Bytes) return std::ssize(stored);
  if (!is_fixed(leaf.shape)) return inflated_size(stored, limit);
  const int64_t size = value_count(leaf.shape) * byte_width(leaf.dtype);
  require_inflatable(stored, size);
  return limits::check(size, limit, "a tensor's inflated size");
}

FlatValues decode_tensors(const Leaf& leaf, const List& list) {
  const std::vector<std::string_view> tensors = strings_of(list);
  const int64_t width = byte_width(leaf.dtype);
  const int64_t usual_size = is_fixed(leaf.shape) ? value_count(leaf.shape) * width : -1;
  FlatValues flat;
  int64_t total = 0;
  for (const std::string_view tensor : tensors) {
    const int64_t size = tensor_bytes(leaf, tensor, limits::kInflatedBytes - total);
    if (size % width != 0 || (usual_size >= 0 && size != usual_size)) throw misshapen(leaf, size / width);
    flat.tensor_sizes.push_back(size / width);
    total += size;
  }
  const Bytes bytes = allocate_bytes(total);
  uint8_t* out = bytes->mutable_data();
  for (size_t i = 0; i < tensors.size(); out += flat.tensor_sizes[i++] * width) {
    if (leaf.storage == Storage::Zlib) {
      inflate(tensors[i], std::span(out, flat.tensor_sizes[i] * width));
    } else {
      std::ranges::copy(tensors[i], reinterpret_cast<char*>(out));
    }
  }
  flat.values = numbers_from_bytes(leaf.dtype, bytes);
  return flat;
}

int64_t sum_of(const std::vector<int64_t>& lengths) {
  int64_t sum = 0;
  for (const int64_t length : lengths) {
    sum = limits::check(sum + limits::check(length, kMostValues, "a list's length"), kMostValues, "the lists' length");
  }
  return sum;
}

/// The product of the sizes that are known.
int64_t known_values(const Shape& shape) {
  int64_t product = 1;
  for (const int64_t size : shape) product *= size < 0 ? 1 : size;
  return product;
}

/// An episode's outermost Sequence does not store its length.
int64_t outermost_length(const Leaf& leaf, const FlatValues& flat, const Lengths& lengths) {
  if (leaf.sequences[0] >= 0) return leaf.sequences[0];
  if (leaf.length_list_count() > 0) return std::ssize(lengths[1]);
  if (leaf.storage != Storage::Values) return std::ssize(flat.tensor_sizes);
  if (!is_fixed(leaf.shape)) throw Error(ErrorKind::Unsupported, "the record does not tell where each tensor ends");
  return length_of(flat.values) / std::max<int64_t>(1, value_count(leaf.shape));
}

/// Fills in the axes of the Sequences, and returns the number of tensors within them.
int64_t read_sequences(const Leaf& leaf, const LeafLists& lists, const FlatValues& flat, int64_t rows,
                       Lengths& lengths) {
  for (size_t i = 0; i < lists.lengths.size(); ++i)
    lengths[leaf.axis_of_length_list(i)] = integers_of(lists.lengths[i]);
  if (leaf.scope == Scope::Episode && !leaf.sequences.empty()) lengths[0] = {outermost_length(leaf, flat, lengths)};
  for (size_t axis = 0; axis < leaf.sequences.size(); ++axis) {
    const int64_t stated = leaf.sequences[axis];
    if (std::ssize(lengths[axis]) != rows)
      throw wrong_count(lists.values.kind, "list", std::ssize(lengths[axis]), rows);
    if (stated >= 0 && std::ranges::count(lengths[axis], stated) != rows) {
      throw Error(ErrorKind::Corrupt, "a Sequence does not have its declared length of {}", stated)
          .classify("feature-shape-mismatch");
    }
    rows = sum_of(lengths[axis]);
  }
  return rows;
}

/// Fills in the axes of tensors whose shape varies.
void read_tensor_shapes(const Leaf& leaf, const LeafLists& lists, const FlatValues& flat, int64_t tensors,
                        Lengths& lengths) {
  const int64_t rank = std::ssize(leaf.shape);
  const std::vector<int64_t> shapes = integers_of(lists.shapes);
  if (leaf.stores_shapes() && std::ssize(shapes) != tensors * rank) {
    throw wrong_count(lists.shapes.kind, "stored size", std::ssize(shapes), tensors * rank);
  }
  const int64_t most_lists = length_of(flat.values) + std::ssize(flat.tensor_sizes) + kMostEmptyLists;
  for (int64_t i = 0; i < tensors; ++i) {
    const int64_t values = flat.tensor_sizes.empty() ? length_of(flat.values) / tensors : flat.tensor_sizes[i];
    int64_t lists_here = 1;
    for (int64_t axis = 0; axis < rank; ++axis) {
      int64_t size = leaf.shape[axis];
      if (size < 0) {
        size = leaf.stores_shapes() ? shapes[i * rank + axis] : values / std::max<int64_t>(1, known_values(leaf.shape));
        std::vector<int64_t>& on_axis = lengths[leaf.sequences.size() + axis];
        on_axis.resize(limits::check(std::ssize(on_axis) + lists_here, most_lists, "the number of lists"), size);
      }
      lists_here = limits::check_product(lists_here, size, kMostValues, "a tensor's size");
    }
    if (lists_here != values) throw misshapen(leaf, values);
  }
}

ArrayPtr nest(const ArrayPtr& values, const Shape& shape, const Lengths& lengths, size_t axis, int64_t rows) {
  if (axis == shape.size()) return values;
  if (shape[axis] < 0) return listed(nest(values, shape, lengths, axis + 1, sum_of(lengths[axis])), lengths[axis]);
  const int64_t inner_rows = limits::check_product(rows, shape[axis], kMostValues, "the number of values");
  return shaped(nest(values, shape, lengths, axis + 1, inner_rows), {shape[axis]}, rows);
}

/// The values of a float64 leaf, whose own list has them rounded.
ArrayPtr exact_doubles(const List& rounded, std::string_view bytes) {
  std::vector<double> values(floats_of(rounded).size());
  if (bytes.size() != values.size() * sizeof(double)) {
    throw wrong_count(ListKind::Strings, "exact value", std::ssize(bytes) / byte_width(DType::Float64),
                      std::ssize(values));
  }
  std::ranges::copy(bytes, reinterpret_cast<char*>(values.data()));
  return numbers_from_bytes(DType::Float64, arrow::Buffer::FromVector(std::move(values)));
}

ArrayPtr decode_exact(const Leaf& leaf, const List& list, int64_t rows) {
  const std::vector<std::string_view> texts = strings_of(list);
  if (texts.size() != 1) throw wrong_count(list.kind, "exact column", std::ssize(texts), 1);
  ArrayPtr column = column_from_json(parse_json(texts[0]), column_type(leaf.dtype, leaf.whole_shape()));
  if (length_of(column) != rows) throw wrong_count(list.kind, "exact value", length_of(column), rows);
  return column;
}

Bytes pixels_from_varints(const Leaf& leaf, std::string_view packed) {
  Bytes pixels = allocate_bytes(value_count(leaf.shape));
  for (uint8_t& pixel : std::span(pixels->mutable_data(), pixels->size())) {
    const uint64_t value = take_varint(packed);
    if (value > UINT8_MAX) throw out_of_range(static_cast<int64_t>(value), DType::UInt8);
    pixel = static_cast<uint8_t>(value);
  }
  return pixels;
}

}  // namespace

Error wrong_count(ListKind kind, std::string_view noun, int64_t found, int64_t needed) {
  return (kind == ListKind::Absent
              ? Error(ErrorKind::Corrupt, "the record lacks this feature, which features.json declares")
              : Error(ErrorKind::Corrupt, "the record has {} where the episode's length and the declared shape need {}",
                      counted(found, noun), needed))
      .classify(kind == ListKind::Absent ? "column-type-drift" : "feature-shape-mismatch")
      .advise("Leave the feature out with --drop.");
}

ArrayPtr decode_column(const Leaf& leaf, const LeafLists& lists, int64_t rows) {
  if (leaf.refusal) throw Error(*leaf.refusal);
  const bool has_exact = lists.exact.kind != ListKind::Absent;
  const std::vector<std::string_view> exact = has_exact ? strings_of(lists.exact) : std::vector<std::string_view>();
  const bool has_doubles = exact.size() == 2 && exact[0] == kExactDoubles && leaf.dtype == DType::Float64;
  if (has_exact && !has_doubles) return decode_exact(leaf, lists.exact, rows);
  const Shape shape = leaf.whole_shape();
  if (leaf.is_optional && lists.values.kind == ListKind::Absent) {
    return column_from_json(Json::array_t(rows), column_type(leaf.dtype, shape));
  }
  const bool is_plain = leaf.storage == Storage::Values;
  const FlatValues flat = !is_plain     ? decode_tensors(leaf, lists.values)
                          : has_doubles ? FlatValues{exact_doubles(lists.values, exact[1])}
                                        : FlatValues{decode_values(leaf.dtype, lists.values)};
  Lengths lengths(shape.size());
  const int64_t tensors = read_sequences(leaf, lists, flat, rows, lengths);
  if (!is_plain && std::ssize(flat.tensor_sizes) != tensors) {
    throw wrong_count(lists.values.kind, "tensor", std::ssize(flat.tensor_sizes), tensors);
  }
  const int64_t found = length_of(flat.values);
  if (is_plain) {
    const int64_t each = is_fixed(leaf.shape) ? value_count(leaf.shape) : found / std::max<int64_t>(1, tensors);
    const bool is_lost = lists.values.kind == ListKind::Absent && leaf.scope == Scope::Step && tensors > 0;
    if (found != tensors * each || is_lost) throw wrong_count(lists.values.kind, "value", found, tensors * each);
  }
  if (!is_fixed(leaf.shape)) read_tensor_shapes(leaf, lists, flat, tensors, lengths);
  return nest(flat.values, shape, lengths, 0, rows);
}

Bytes decode_frame(const Leaf& leaf, const Bytes& stored) {
  if (leaf.storage == Storage::Values) return pixels_from_varints(leaf, view_of(stored));
  const std::vector<std::string_view> strings = strings_of({ListKind::Strings, view_of(stored)});
  if (strings.size() != 1) throw not_an_example();
  if (leaf.storage == Storage::Picture) return slice_of(stored, strings[0]);
  const int64_t size = tensor_bytes(leaf, strings[0], limits::kInflatedBytes);
  if (size != value_count(leaf.shape)) throw misshapen(leaf, size);
  if (leaf.storage == Storage::Bytes) return slice_of(stored, strings[0]);
  Bytes pixels = allocate_bytes(size);
  inflate(strings[0], std::span(pixels->mutable_data(), size));
  return pixels;
}

}  // namespace robospool::rlds
