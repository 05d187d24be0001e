#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace robospool {

/// Where decoded pictures are kept: in a folder if one is named, and else in memory.
struct CacheOptions {
  bool is_on = true;
  /// Of the memory. The default is what the loader's budget leaves, for as long as the machine has plenty.
  std::optional<int64_t> memory;
  std::string folder;
  std::optional<int64_t> folder_limit;
  /// From make_cache_memory(), if other processes are to share the memory. It need not outlive the constructor.
  int shared_memory = -1;
};

}  // namespace robospool
