#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

/// Finds the fields in protobuf's wire format. On bad bytes, each function throws what its `kRefusal` gives.
namespace robospool::protobuf {

enum class WireType : uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

constexpr int64_t kMostVarintBytes = 10;

/// Removes a varint from the front of `bytes`.
template <Error (*kRefusal)()>
uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int64_t i = 0; i < std::min(std::ssize(bytes), kMostVarintBytes); ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    value |= uint64_t{byte & 0x7fU} << (7 * i);
    if (byte < 0x80) {
      bytes.remove_prefix(i + 1);
      return value;
    }
  }
  throw kRefusal();
}

inline void append_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

/// A field, whose value takes `size` bytes from `offset`. The length of a delimited value is not among them.
struct WireField {
  uint64_t number;
  WireType type;
  int64_t offset;
  int64_t size;
};

/// The field that starts `head`, in a message with `room` bytes left. `head` must reach two varints, or that end.
template <Error (*kRefusal)()>
WireField first_field(std::string_view head, int64_t room) {
  std::string_view rest = head;
  const uint64_t tag = take_varint<kRefusal>(rest);
  const auto type = static_cast<WireType>(tag & 7);
  uint64_t size = 0;
  if (type == WireType::Delimited) {
    size = take_varint<kRefusal>(rest);
  } else if (type == WireType::Varint) {
    std::string_view after = rest;
    take_varint<kRefusal>(after);
    size = rest.size() - after.size();
  } else if (type == WireType::Fixed32 || type == WireType::Fixed64) {
    size = type == WireType::Fixed32 ? 4 : 8;
  } else {
    throw kRefusal();
  }
  const int64_t offset = std::ssize(head) - std::ssize(rest);
  if (size > static_cast<uint64_t>(room - offset)) throw kRefusal();
  return {tag >> 3, type, offset, static_cast<int64_t>(size)};
}

}  // namespace robospool::protobuf
