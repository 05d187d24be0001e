#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/protobuf_wire.h"

/// The little of protobuf's wire format that an Example needs. A reader must find fields in a record that is not in
/// memory, which protobuf's libraries cannot do. Everything here throws not_an_example() on bad bytes.
namespace robospool::rlds {

Error not_an_example();

using protobuf::append_varint;
using protobuf::kMostVarintBytes;
using protobuf::WireField;
using protobuf::WireType;

inline uint64_t take_varint(std::string_view& bytes) { return protobuf::take_varint<not_an_example>(bytes); }

constexpr int64_t varint_bytes(uint64_t value) { return (static_cast<int64_t>(std::bit_width(value | 1)) + 6) / 7; }

/// As protobuf::first_field(). No field has the number 0, so a run of zeros is refused.
inline WireField first_field(std::string_view head, int64_t room) {
  const WireField field = protobuf::first_field<not_an_example>(head, room);
  if (field.number == 0) throw not_an_example();
  return field;
}

}  // namespace robospool::rlds
