#include "formats/rlds/write/encode.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include <arrow/array/array_nested.h>

#include "base/arrow_status.h"
#include "formats/rlds/zlib.h"
#include "media/still.h"
#include "model/columns.h"
#include "model/value_json.h"

namespace robospool::rlds {
namespace {

/// For each axis of a column, the length of each list on it.
using Lengths = std::vector<std::vector<int64_t>>;

Lengths lengths_of(ArrayPtr column, const Shape& shape) {
  Lengths lengths;
  for (const int64_t size : shape) {
    std::vector<int64_t>& on_axis = lengths.emplace_back(column->length(), size);
    if (size >= 0) {
      const auto& lists = dynamic_cast<const arrow::FixedSizeListArray&>(*column);
      column = lists.values()->Slice(lists.value_offset(0), lists.length() * size);
    } else {
      const auto& lists = dynamic_cast<const arrow::ListArray&>(*column);
      for (int64_t i = 0; i < lists.length(); ++i) on_axis[i] = lists.IsNull(i) ? 0 : lists.value_length(i);
      column = ok(lists.Flatten());
    }
  }
  return lengths;
}

/// The whole shape of each tensor, end to end. A size within an empty list is lost, and given as 0.
std::vector<int64_t> shapes_of(const Leaf& leaf, const Lengths& lengths, int64_t tensors) {
  std::vector<int64_t> shapes;
  std::vector<int64_t> used(leaf.shape.size());
  for (int64_t i = 0; i < tensors; ++i) {
    int64_t lists = 1;
    for (size_t axis = 0; axis < leaf.shape.size(); ++axis) {
      const auto own = std::span(lengths[leaf.sequences.size() + axis]).subspan(used[axis], lists);
      const int64_t size = own.empty() ? std::max<int64_t>(0, leaf.shape[axis]) : own[0];
      if (std::ranges::count(own, size) != lists) {
        throw Error(ErrorKind::Unsupported, "it is declared as a Tensor, but its rows differ in length");
      }
      shapes.push_back(size);
      used[axis] += lists;
      lists *= size;
    }
  }
  return shapes;
}

void add_integers(std::string key, std::span<const int64_t> values, ExampleBuilder& example) {
  example.require_room(key, std::ssize(values));
  example.add(std::move(key), ListKind::Integers, {example.keep(bytes_of(pack_integers(values)))});
}

/// Returns whether no value was rounded.
bool add_floats(const Leaf& leaf, const ArrayPtr& column, ExampleBuilder& example) {
  bool is_exact = true;
  Bytes bytes;
  if (leaf.dtype == DType::Float32) {
    bytes = numbers_as_bytes(column);
  } else {
    const std::vector<double> values = numbers_as_doubles(column);
    std::vector<float> narrow(values.begin(), values.end());
    constexpr auto kBits = [](double value) { return std::bit_cast<uint64_t>(value); };
    is_exact = leaf.dtype != DType::Float64 || std::ranges::equal(values, narrow, {}, kBits, kBits);
    bytes = arrow::Buffer::FromVector(std::move(narrow));
  }
  example.add(leaf.values_key(), ListKind::Floats, {example.keep(std::move(bytes))});
  return is_exact;
}

template <typename T>
std::vector<int64_t> widened(const Bytes& bytes) {
  const std::span<const T> values = bytes->span_as<T>();
  return {values.begin(), values.end()};
}

std::vector<int64_t> integers_from_bytes(DType dtype, const Bytes& bytes) {
  switch (dtype) {
    case DType::Bool:
    case DType::UInt8:
      return widened<uint8_t>(bytes);
    case DType::Int8:
      return widened<int8_t>(bytes);
    case DType::Int16:
      return widened<int16_t>(bytes);
    case DType::UInt16:
      return widened<uint16_t>(bytes);
    case DType::Int32:
      return widened<int32_t>(bytes);
    case DType::UInt32:
      return widened<uint32_t>(bytes);
    default:
      return widened<int64_t>(bytes);  // A uint64 is stored as the int64 with its bits.
  }
}

void add_tensors(const Leaf& leaf, const ArrayPtr& column, const Lengths& lengths, ExampleBuilder& example) {
  int64_t count = length_of(column);
  if (!leaf.sequences.empty()) {
    const std::vector<int64_t>& innermost = lengths[leaf.sequences.size() - 1];
    count = std::reduce(innermost.begin(), innermost.end());
  }
  const std::vector<int64_t> shapes = is_fixed(leaf.shape) ? Shape() : shapes_of(leaf, lengths, count);
  if (leaf.stores_shapes()) add_integers(leaf.shapes_key(), shapes, example);

  std::string_view rest = example.keep(numbers_as_bytes(column));
  std::vector<std::string_view> tensors;
  for (int64_t i = 0; i < count; ++i) {
    const size_t rank = leaf.shape.size();
    const auto shape = is_fixed(leaf.shape) ? std::span(leaf.shape) : std::span(shapes).subspan(i * rank, rank);
    const int64_t size = std::reduce(shape.begin(), shape.end(), int64_t{byte_width(leaf.dtype)}, std::multiplies());
    const std::string_view tensor = rest.substr(0, size);
    tensors.push_back(leaf.storage == Storage::Zlib ? example.keep(bytes_of(deflate(tensor))) : tensor);
    rest.remove_prefix(size);
  }
  example.add(leaf.values_key(), ListKind::Strings, std::move(tensors));
}

std::string_view stored_frame(const Leaf& leaf, Bytes frame, ExampleBuilder& example) {
  if (leaf.storage == Storage::Picture) require_readable_picture(view_of(frame), leaf.shape[0], leaf.shape[1]);
  if (leaf.storage == Storage::Values) frame = bytes_of(pack_integers(widened<uint8_t>(frame)));
  if (leaf.storage == Storage::Zlib) frame = bytes_of(deflate(view_of(frame)));
  return example.keep(std::move(frame));
}

}  // namespace

bool encode_column(const Leaf& leaf, const ArrayPtr& column, ExampleBuilder& example) {
  const Lengths lengths = lengths_of(column, is_fixed(leaf.shape) ? leaf.sequences : leaf.whole_shape());
  for (size_t list = 0; list < leaf.length_list_count(); ++list) {
    const std::vector<int64_t>& on_axis = lengths[leaf.axis_of_length_list(list)];
    add_integers(leaf.lengths_key(list), on_axis, example);
    if (leaf.stores_shapes()) add_integers(leaf.lengths_key(list, /*of_shapes=*/true), on_axis, example);
  }

  bool is_rounded = false;
  if (leaf.storage != Storage::Values) {
    add_tensors(leaf, column, lengths, example);
  } else if (is_float(leaf.dtype)) {
    is_rounded = !add_floats(leaf, column, example);
  } else if (is_number(leaf.dtype)) {
    add_integers(leaf.values_key(), integers_from_bytes(leaf.dtype, numbers_as_bytes(column)), example);
  } else {
    example.add(leaf.values_key(), ListKind::Strings, texts_of(column));
  }
  const bool has_gaps = has_nulls(column);
  if (has_gaps) {
    example.add(leaf.exact_key(), ListKind::Strings, {example.keep(bytes_of(dump_json(column_to_json(column))))});
  } else if (is_rounded) {
    example.add(leaf.exact_key(), ListKind::Strings, {kExactDoubles, example.keep(numbers_as_bytes(column))});
  }
  return !has_gaps && !is_rounded;
}

void require_readable_picture(std::string_view file, int64_t height, int64_t width) {
  const StillHeader header = read_still_header(file);
  if (header.coding != Coding::Jpeg && header.coding != Coding::Png) {
    throw Error(ErrorKind::Unsupported, "RLDS cannot hold a {} picture", to_string(header.coding))
        .advise("Re-encode the camera with --codec jpeg.");
  }
  const auto differs = [](int64_t declared, int64_t found) { return declared >= 0 && declared != found; };
  if (differs(height, header.shape.height) || differs(width, header.shape.width)) {
    throw Error(ErrorKind::Corrupt, "the picture is {}x{}, but its camera is declared as {}", header.shape.height,
                header.shape.width, to_string(Shape{height, width}))
        .classify("feature-shape-mismatch")
        .advise("Give all pictures one size with --resize.");
  }
}

void encode_clip(const Leaf& leaf, const Clip& clip, ExampleBuilder& example) {
  if (leaf.storage == Storage::Values || leaf.storage == Storage::Bytes) {
    example.require_room(leaf.key, clip.size() * value_count(leaf.shape));
  }
  std::vector<std::string_view> frames;
  int64_t bytes = 0;
  for (int64_t step = 0; step < clip.size(); ++step) {
    frames.push_back(within({.step = step}, [&] { return stored_frame(leaf, clip.still(step), example); }));
    example.require_room(leaf.key, bytes += std::ssize(frames.back()));
  }
  example.add(leaf.values_key(), leaf.list_kind(), std::move(frames));
}

}  // namespace robospool::rlds
