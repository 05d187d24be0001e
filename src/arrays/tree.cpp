#include "arrays/tree.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"
#include "model/columns.h"

namespace robospool::arrays {
namespace {

struct HeldArray : Array {
  Bytes read(int64_t first, int64_t count) const override {
    return arrow::SliceBuffer(numbers, size_of_rows(first, byte_width(dtype)), size_of_rows(count, byte_width(dtype)));
  }

  std::vector<std::string> read_texts(int64_t first, int64_t count) const override {
    return {texts.begin() + size_of_rows(first, 1), texts.begin() + size_of_rows(first + count, 1)};
  }

  Bytes numbers;
  std::vector<std::string> texts;
};

ArrayHandle hold(DType dtype, Shape shape, Bytes numbers, std::vector<std::string> texts) {
  auto array = std::make_shared<HeldArray>();
  array->dtype = dtype;
  array->shape = std::move(shape);
  array->numbers = std::move(numbers);
  array->texts = std::move(texts);
  return array;
}

}  // namespace

std::vector<std::string> Array::read_texts(int64_t /*first*/, int64_t /*count*/) const {
  throw Error(ErrorKind::Corrupt, "it holds {}, not text", to_string(dtype)).classify("column-type-drift");
}

int64_t Array::size_of_rows(int64_t count, int64_t width) const {
  const char* what = "the size in bytes of what must be read at once";
  const int64_t row = limits::check_product(value_count(row_shape()), width, limits::kInflatedBytes, what);
  return limits::check_product(row, count, limits::kInflatedBytes, what);
}

ArrayHandle hold_numbers(DType dtype, Shape shape, Bytes values) {
  return hold(dtype, std::move(shape), std::move(values), {});
}

ArrayHandle hold_texts(DType dtype, Shape shape, std::vector<std::string> values) {
  return hold(dtype, std::move(shape), nullptr, std::move(values));
}

std::string joined(const std::string& group, const std::string& name) {
  return group.empty() || name.empty() ? group + name : group + "/" + name;
}

std::string parent_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

bool counts_before(const std::string& left, const std::string& right) {
  return strverscmp(left.c_str(), right.c_str()) < 0;
}

std::vector<std::string> sorted_members(const Tree& tree, const std::string& group) {
  std::vector<std::string> names = tree.members(group);
  std::ranges::sort(names, counts_before);
  return names;
}

ArrayPtr read_whole(const Array& array) {
  if (!is_number(array.dtype)) return read_text_rows(array, 0, array.rows());
  return shaped(numbers_from_bytes(array.dtype, array.read(0, array.rows())), array.row_shape(), array.rows());
}

ArrayPtr read_text_rows(const Array& array, int64_t first, int64_t count) {
  const std::vector<std::string> texts = array.read_texts(first, count);
  const std::vector<std::string_view> views(texts.begin(), texts.end());
  return shaped(text_column(views, array.dtype), array.row_shape(), count);
}

}  // namespace robospool::arrays
