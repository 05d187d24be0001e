#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/limits.h"

namespace robospool::viewer {

/// An error as the page shows it, where there may be little room: the cause, then the place on a line of its own.
inline std::string fault_text(const Error& error) { return error.cause() + "\n" + to_string(error.place()); }

/// Several pictures or packets in one reply. Each is a byte for its kind, four for its size, and its content.
/// web/api.js takes them apart.
class Bundle {
 public:
  enum class Kind : char {
    Data,
    Start,  // A packet at which a decoder can begin.
    Fault,  // The message that stands for a piece that cannot be read.
  };

  void add(Kind kind, std::string_view content) {
    limits::check(std::ssize(bytes_) + std::ssize(content), kMostBytes, "the size of a reply");
    const auto size = static_cast<uint32_t>(content.size());
    bytes_ += static_cast<char>(kind);
    for (int shift = 24; shift >= 0; shift -= 8) bytes_ += static_cast<char>(size >> shift);
    bytes_ += content;
  }

  std::string take() { return std::move(bytes_); }

 private:
  static constexpr int64_t kMostBytes = 256 << 20;

  std::string bytes_;
};

}  // namespace robospool::viewer
