#include "formats/zarr/description.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <map>
#include <numeric>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/value_json.h"

namespace robospool::zarr {
namespace {

using arrays::Codec;

constexpr int64_t kLargestSize = int64_t{1} << 48;
constexpr std::string_view kJpegXl = "imagecodecs_jpegxl";
static_assert(std::endian::native == std::endian::little);

Error not_numbers(const Json& type) {
  return {ErrorKind::Unsupported, "its type is {}, and only numbers are read from Zarr",
          shortened(dump_json(type), 100)};
}

/// From NumPy's "<f4".
DType dtype_of(const Json& declared) {
  static const std::map<char, std::string> kKinds = {{'f', "float"}, {'i', "int"}, {'u', "uint"}};
  const std::string text = declared.is_string() ? declared.get<std::string>() : "";
  if (text == "|b1") return DType::Bool;
  if (text.size() == 3 && kKinds.contains(text[1])) {
    if (const auto dtype = parse_dtype(fmt::format("{}{}", kKinds.at(text[1]), 8 * (text[2] - '0')))) return *dtype;
  }
  throw not_numbers(declared);
}

Shape sizes_of(const Json& object, const char* key) {
  Shape shape;
  for (const Json& size : as_array(member(object, key), key)) {
    shape.push_back(limits::check(as_integer(size, key), kLargestSize, "an array's size"));
  }
  limits::check(std::ssize(shape), limits::kNesting, "an array's rank");
  return shape;
}

std::string fill_of(const Json& value, DType dtype) {
  std::string fill(byte_width(dtype), '\0');
  if (value.is_null()) return fill;
  if (const std::string text = value.is_string() ? value.get<std::string>() : ""; text.starts_with("0x")) {
    uint64_t bits = 0;
    const auto parsed = std::from_chars(text.data() + 2, text.data() + text.size(), bits, 16);
    if (parsed.ec != std::errc()) throw Error(ErrorKind::Corrupt, "its fill value is not a number");
    std::memcpy(fill.data(), &bits, fill.size());
    return fill;
  }
  return numbers_as_bytes(column_from_json(Json::array({value}), column_type(dtype)))->ToString();
}

std::optional<Codec> compressor_named(const std::string& name) {
  static const std::map<std::string, Codec> kCodecs = {
      {"blosc", Codec::Blosc}, {"zstd", Codec::Zstd}, {"zlib", Codec::Zlib}, {"gzip", Codec::Gzip}};
  return kCodecs.contains(name) ? std::optional(kCodecs.at(name)) : std::nullopt;
}

std::string codec_called(std::string_view name) { return fmt::format("the codec '{}'", shortened(name, 100)); }

/// Version 3 lets a name stand for an object that has only a name.
std::string name_of(const Json& part) { return part.is_string() ? part.get<std::string>() : text_member(part, "name"); }

void learn_axes(const Json& settings, Description& array) {
  Shape in_order(array.shape.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  const Shape order = sizes_of(settings, "order");
  if (!std::ranges::is_permutation(order, in_order)) throw Error(ErrorKind::Corrupt, "its order of axes is not one");
  const Shape before = array.axes.empty() ? in_order : array.axes;
  array.axes.clear();
  for (const int64_t axis : order) array.axes.push_back(before[axis]);
  if (array.axes == in_order) array.axes.clear();
}

void learn_shards(const Json& settings, Description& array) {
  const Shape inner = sizes_of(settings, "chunk_shape");
  Description::Shards shards{.has_index_first = text_member(settings, "index_location") == "start"};
  const auto divides = [](int64_t part, int64_t whole) { return part > 0 && whole > 0 && whole % part == 0; };
  if (!std::ranges::equal(inner, array.chunk_shape, divides)) {
    throw Error(ErrorKind::Corrupt, "chunks of shape {} do not make shards of shape {}", to_string(inner),
                to_string(array.chunk_shape));
  }
  for (size_t axis = 0; axis < inner.size(); ++axis) shards.chunks.push_back(array.chunk_shape[axis] / inner[axis]);
  for (const Json& codec : as_array(member(settings, "index_codecs"), "index_codecs")) {
    const std::string name = name_of(codec);
    if (name == "crc32c" && !shards.has_index_checksum) {
      shards.has_index_checksum = true;
    } else if (name != "bytes" || text_member(member(codec, "configuration"), "endian") == "big") {
      array.obstacle = codec_called(name) + " on the index of its shards";
    }
  }
  array.chunk_shape = inner;
  array.shards = std::move(shards);
}

void learn_codecs(const Json& codecs, Description& array) {
  for (const Json& codec : as_array(codecs, "codecs")) {
    const std::string name = replaced(name_of(codec), "numcodecs.", "");
    const Json& settings = member(codec, "configuration");
    if (name == "sharding_indexed") {
      if (array.shards || codecs.size() > 1) {
        array.obstacle = "shards that are nested, or encoded as a whole";
        return;
      }
      learn_shards(settings, array);
      learn_codecs(member(settings, "codecs"), array);
    } else if (name == "transpose") {
      learn_axes(settings, array);
    } else if (name == "bytes") {
      array.is_swapped = text_member(settings, "endian") == "big";
    } else if (name == kJpegXl && !array.codec) {
      array.is_jpeg_xl = true;
    } else if (name == "crc32c" && !array.has_outer_checksum) {
      array.has_outer_checksum = true;
    } else if (compressor_named(name) && !array.codec && !array.is_jpeg_xl) {
      array.has_inner_checksum = std::exchange(array.has_outer_checksum, false);
      array.codec = compressor_named(name);
    } else {
      array.obstacle = codec_called(name) + (compressor_named(name) ? " on top of another" : "");
    }
  }
}

}  // namespace

Description describe_version_2(const Json& metadata) {
  Description array{.dtype = dtype_of(member(metadata, "dtype")),
                    .shape = sizes_of(metadata, "shape"),
                    .chunk_shape = sizes_of(metadata, "chunks"),
                    .separator = text_member(metadata, "dimension_separator") == "/" ? "/" : ".",
                    .is_swapped = text_member(metadata, "dtype")[0] == '>'};
  array.fill = fill_of(member(metadata, "fill_value"), array.dtype);
  if (const Json& compressor = member(metadata, "compressor"); !compressor.is_null()) {
    const std::string id = text_member(compressor, "id");
    array.codec = compressor_named(id);
    array.is_jpeg_xl = id == kJpegXl;
    if (!array.codec && !array.is_jpeg_xl) array.obstacle = codec_called(id);
  }
  for (const Json& filter : as_array(member(metadata, "filters"), "filters")) {
    array.obstacle = fmt::format("the filter '{}'", shortened(text_member(filter, "id"), 100));
  }
  if (text_member(metadata, "order") == "F" && array.shape.size() > 1) {
    for (int64_t axis = std::ssize(array.shape); axis-- > 0;) array.axes.push_back(axis);
    if (array.is_jpeg_xl) array.obstacle = "JPEG XL in Fortran's order of axes";
  }
  return array;
}

Description describe_version_3(const Json& metadata) {
  const Json& type = member(metadata, "data_type");
  const std::optional<DType> dtype = type.is_string() ? parse_dtype(type.get<std::string>()) : std::nullopt;
  if (!dtype || !is_number(*dtype)) throw not_numbers(type);
  const Json& grid = member(metadata, "chunk_grid");
  if (name_of(grid) != "regular") {
    throw Error(ErrorKind::Unsupported, "its grid of chunks is '{}', and only regular ones are read",
                shortened(name_of(grid), 100));
  }
  const Json& keys = member(metadata, "chunk_key_encoding");
  const bool has_old_keys = name_of(keys) == "v2";
  const std::string separator = text_member(member(keys, "configuration"), "separator", has_old_keys ? "." : "/");
  Description array{.dtype = *dtype,
                    .shape = sizes_of(metadata, "shape"),
                    .chunk_shape = sizes_of(member(grid, "configuration"), "chunk_shape"),
                    .key_prefix = has_old_keys ? "" : "c",
                    .separator = separator == "/" ? "/" : ".",
                    .fill = fill_of(member(metadata, "fill_value"), *dtype)};
  learn_codecs(member(metadata, "codecs"), array);
  if (!has_old_keys && name_of(keys) != "default") {
    array.obstacle = fmt::format("the chunk keys '{}'", shortened(name_of(keys), 100));
  }
  if (!member(metadata, "storage_transformers").empty()) array.obstacle = "a storage transformer";
  return array;
}

}  // namespace robospool::zarr
