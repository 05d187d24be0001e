#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <arrow/buffer.h>

#include "base/arrow_status.h"

namespace robospool {

/// Immutable bytes that keep their owner (an allocation, a mapping, a larger buffer) alive.
using Bytes = std::shared_ptr<arrow::Buffer>;

/// Uninitialised, and writable through mutable_data() until it is shared.
inline Bytes allocate_bytes(int64_t size) { return ok(arrow::AllocateBuffer(size)); }

inline Bytes bytes_of(std::string text) { return arrow::Buffer::FromString(std::move(text)); }

inline std::string_view view_of(const Bytes& bytes) { return std::string_view(*bytes); }

/// The piece of `owner` that `part` points into, without a copy.
inline Bytes slice_of(const Bytes& owner, std::string_view part) {
  return arrow::SliceBuffer(owner, part.data() - owner->data_as<char>(), static_cast<int64_t>(part.size()));
}

}  // namespace robospool
