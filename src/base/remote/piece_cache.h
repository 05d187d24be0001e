#pragma once

#include <cstdint>
#include <memory>

#include "base/hash.h"
#include "base/remote/store.h"

/// Turns the readers' small reads into few, large requests, made side by side and ahead of need. One cache serves the
/// whole process, since readers open the same file many times and many threads read one file at different places.
namespace robospool::remote {

struct RemoteFile {
  std::shared_ptr<Store> store;
  Object object;
  /// Of its place and version.
  Digest identity;
  /// Of the URL that was opened to reach it.
  Digest group;
};

/// The range must lie within the file. An interrupt ends the wait.
void read_through_cache(const RemoteFile& file, int64_t offset, int64_t length, uint8_t* out);

/// Starts to fetch the beginning of a file, or all of a small one, if there is room.
void anticipate(const RemoteFile& file);

/// Whether any of it was read lately.
bool was_read(const RemoteFile& file);

}  // namespace robospool::remote
