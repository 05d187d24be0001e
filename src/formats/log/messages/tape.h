#pragma once

#include <cstdint>
#include <forward_list>
#include <string>
#include <vector>

#include "formats/log/messages/value.h"

namespace robospool::logs {

inline constexpr int64_t kMostNodes = int64_t{1} << 24;

/// Holds one decoded message: its nodes, the root first, and the bytes that could not stay in the payload.
class Tape {
 public:
  /// Leaves only an empty root.
  void reset();
  /// Adds `count` empty nodes as the children of `parent`, and returns the place of the first.
  int64_t add_children(int64_t parent, int64_t count);
  /// The bytes stay where they are until reset().
  const char* keep(std::string bytes) { return kept_.emplace_front(std::move(bytes)).data(); }

  Node& operator[](int64_t place) { return nodes_[place]; }

 private:
  std::vector<Node> nodes_;
  std::forward_list<std::string> kept_;
};

}  // namespace robospool::logs
