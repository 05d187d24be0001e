#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

/// The little of protobuf's wire format that an Example needs. A reader must find fields in a record that is not in
/// memory, which protobuf's libraries cannot do. Everything here throws not_an_example() on bad bytes.
namespace robospool::rlds {

Error not_an_example();

enum class WireType : uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

constexpr int64_t kMostVarintBytes = 10;

/// Removes a varint from the front of `bytes`.
inline uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int64_t i = 0; i < std::min(std::ssize(bytes), kMostVarintBytes); ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    value |= uint64_t{byte & 0x7fU} << (7 * i);
    if (byte < 0x80) {
      bytes.remove_prefix(i + 1);
      return value;
    }
  }
  throw not_an_example();
}

inline void append_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

constexpr int64_t varint_bytes(uint64_t value) { return (static_cast<int64_t>(std::bit_width(value | 1)) + 6) / 7; }

/// A field, whose value takes `size` bytes from `offset`. The length of a delimited value is not among them.
struct WireField {
  uint64_t number;
  WireType type;
  int64_t offset;
  int64_t size;
};

/// The field that starts `head`, in a message with `room` bytes left. `head` must reach two varints, or that end.
inline WireField first_field(std::string_view head, int64_t room) {
  std::string_view rest = head;
  const uint64_t tag = take_varint(rest);
  const auto type = static_cast<WireType>(tag & 7);
  uint64_t size = 0;
  if (type == WireType::Delimited) {
    size = take_varint(rest);
  } else if (type == WireType::Varint) {
    std::string_view after = rest;
    take_varint(after);
    size = rest.size() - after.size();
  } else if (type == WireType::Fixed32 || type == WireType::Fixed64) {
    size = type == WireType::Fixed32 ? 4 : 8;
  } else {
    throw not_an_example();
  }
  const int64_t offset = std::ssize(head) - std::ssize(rest);
  if (tag >> 3 == 0 || size > static_cast<uint64_t>(room - offset)) throw not_an_example();
  return {tag >> 3, type, offset, static_cast<int64_t>(size)};
}

}  // namespace robospool::rlds
