#pragma once

#include <cstdint>
#include <string>

namespace robospool {

/// Steps that the finding with this code and feature is about, from `first` to before `end`. A Finding itself tells of
/// only one episode.
struct FindingSpan {
  std::string code;
  std::string feature;
  int64_t episode = 0;
  int64_t first = 0;
  int64_t end = 0;
};

}  // namespace robospool
