#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace robospool::logs {

/// Bytes that contradict their container. It is no Error, so that a scan can tell it from what its visitor throws, and
/// it never leaves this folder.
struct Damage {
  std::string cause;
};

/// Takes little-endian values from the front of a record. Throws Damage past its end.
class RecordBytes {
 public:
  explicit RecordBytes(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) throw Damage{"a record ends too soon"};
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <typename Number>
  Number number() {
    Number value;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  /// Bytes that follow their 32-bit length.
  std::string_view sized() { return take(number<uint32_t>()); }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace robospool::logs
