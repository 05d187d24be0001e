#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/log/messages/type.h"

namespace robospool::logs {

/// One part of a decoded message, as the decoders store it.
struct Node {
  /// A Number, a Text or an array of numbers, little-endian and maybe unaligned. Null for a number that JSON left out.
  const char* data = nullptr;
  /// The bytes of a Text, or the elements of an Array.
  int64_t size = 0;
  /// Where the fields or elements start among the message's nodes. It is 0 for a Struct that the message leaves
  /// out, whose fields then share its `data`.
  int64_t first = 0;
};

/// A view of part of a decoded message. It is valid while the payload lives, until its Decoder decodes another.
/// Asking for what its type does not have throws Unsupported.
class Value {
 public:
  Value(const Type& type, const Node& node, const Node* nodes) : type_(&type), node_(node), nodes_(nodes) {}

  const Type& type() const { return *type_; }
  /// The fields of a Struct or the elements of an Array.
  int64_t size() const;
  /// A field or an element, by its place. Type::find() gives that once for all of a channel's messages.
  Value operator[](int64_t place) const;
  Value field(std::string_view name) const;

  /// Any Number. One that a JSON message leaves out is NaN here, and throws from integer().
  double number() const;
  int64_t integer() const;
  /// Of a type that is_time().
  int64_t nanoseconds() const;
  /// A Text without its NUL; a Number or an array of numbers as little-endian values of its dtype, maybe unaligned.
  std::string_view bytes() const;
  /// Where bytes() lie in the payload, for Recording::read(). Empty if they had to be converted, as JSON's always are.
  std::optional<int64_t> offset_in(std::string_view payload) const;

 private:
  const Type* type_;
  Node node_;
  const Node* nodes_;
};

}  // namespace robospool::logs
