#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "model/column_type.h"

/// Files of plain arrays, which know nothing of episodes. A format supplies a Tree, and this folder does the rest.
namespace robospool::arrays {

/// Numbers, texts (String) or byte strings (Binary) of one shape. Its rows lie along the first axis, and a scalar has
/// one. Safe to use from many threads, and after fork().
class Array {
 public:
  virtual ~Array() = default;

  /// Of numbers: row-major, in this machine's byte order.
  virtual Bytes read(int64_t first, int64_t count) const = 0;
  /// Of anything else, in the same order.
  virtual std::vector<std::string> read_texts(int64_t first, int64_t count) const;

  int64_t rows() const { return shape.empty() ? 1 : shape.front(); }
  Shape row_shape() const { return shape.empty() ? shape : Shape(shape.begin() + 1, shape.end()); }
  /// The size of so many rows at `width` bytes a value. Throws past the limit.
  int64_t size_of_rows(int64_t count, int64_t width) const;

  DType dtype = DType::Other;
  Shape shape;
  /// How many rows are compressed together, so that reading one costs as much as reading all.
  int64_t band_rows = 1;
  /// Whether a few rows of a band can be decoded without the rest.
  bool can_pick_rows = false;
};

using ArrayHandle = std::shared_ptr<const Array>;

/// Values that are in memory already.
ArrayHandle hold_numbers(DType dtype, Shape shape, Bytes values);
ArrayHandle hold_texts(DType dtype, Shape shape, std::vector<std::string> values);

/// An array, or one attribute of an array or group.
struct Address {
  /// As "data/demo_0/actions". The top group's is empty.
  std::string path;
  std::string attribute;

  auto operator<=>(const Address&) const = default;
};

/// One file's groups, arrays and attributes. Safe to use from many threads, and after fork().
class Tree {
 public:
  virtual ~Tree() = default;

  /// The names in a group, in any order. Whatever is not a group has none.
  virtual std::vector<std::string> members(const std::string& path) const = 0;
  virtual std::vector<std::string> attributes(const std::string& path) const = 0;
  /// Null for a group, and where nothing is. Throws Unsupported for a type that we have no use for, and for whatever
  /// leads out of the file.
  virtual ArrayHandle open(const Address& address) const = 0;
};

using TreePtr = std::shared_ptr<const Tree>;

/// "a/b", where either may be empty.
std::string joined(const std::string& group, const std::string& name);
/// "a" for "a/b", and empty for "a".
std::string parent_of(const std::string& path);
/// The same order as people count in: demo_2 before demo_10.
bool counts_before(const std::string& left, const std::string& right);
std::vector<std::string> sorted_members(const Tree& tree, const std::string& group);

/// All of an array as a column, with a row for each of its own.
ArrayPtr read_whole(const Array& array);
/// Rows of texts or byte strings, as a column.
ArrayPtr read_text_rows(const Array& array, int64_t first, int64_t count);

}  // namespace robospool::arrays
