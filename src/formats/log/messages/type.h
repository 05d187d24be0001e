#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/dtype.h"

namespace robospool::logs {

inline constexpr int64_t kMostTypeWeight = 100'000;

struct Type;
using TypePtr = std::shared_ptr<const Type>;

struct Field {
  std::string name;
  TypePtr type;
  /// Protobuf's field number.
  uint32_t number = 0;
};

/// A message's type, or that of a part of it, whatever language it was defined in. The tree is finite.
struct Type {
  /// Bytes (uint8[], protobuf's bytes, JSON's Base64) are an Array of UInt8. An enum is an Int32.
  enum class Kind { Number, Text, Array, Struct };
  /// How protobuf writes a number, or an array of bytes.
  enum class Wire { Fixed, Varint, Zigzag, Bytes };

  Kind kind = Kind::Struct;
  /// Of a Number.
  DType dtype = DType::Other;
  Wire wire = Wire::Fixed;
  /// Of an Array. The length is -1 unless the definition fixes it.
  TypePtr element;
  int64_t length = -1;
  /// Of a Struct: "geometry_msgs/Pose" or "foxglove.Pose"; empty inside JSON. ROS 1's time and duration are
  /// "builtin_interfaces/Time" and "builtin_interfaces/Duration", with the fields sec and nanosec.
  std::string name;
  std::vector<Field> fields;
  /// How many types the tree has when it is written out, and how deep it is.
  int64_t weight = 1;
  int64_t depth = 1;

  /// The place of a field, or -1.
  int find(std::string_view field) const;
  bool is_numbers() const { return kind == Kind::Array && element->kind == Kind::Number; }
  /// Whether it is seconds and nanoseconds, as ROS, protobuf or Foxglove spell them.
  bool is_time() const;
  /// The places of those two fields, each -1 if it is not there.
  std::pair<int, int> time_fields() const;
};

TypePtr number_type(DType dtype, Type::Wire wire = Type::Wire::Fixed);
TypePtr text_type();
TypePtr bytes_type();
/// These two throw Unsupported for a tree that is too large or too deep.
TypePtr array_type(TypePtr element, int64_t length = -1);
TypePtr struct_type(std::string name, std::vector<Field> fields);

/// Compiles each type of a definition once, and refuses one that contains itself.
class NamedTypes {
 public:
  TypePtr get(const std::string& name, const std::function<TypePtr()>& compile);

 private:
  std::map<std::string, TypePtr> types_;
  int64_t depth_ = 0;
};

}  // namespace robospool::logs
