#pragma once

#include <optional>
#include <string>

#include "arrays/chunks.h"
#include "base/json.h"

namespace robospool::zarr {

/// What an array's metadata says, in terms that serve both versions of Zarr.
struct Description {
  /// A file that holds many chunks, and an index of their offsets and sizes.
  struct Shards {
    /// How many chunks one holds along each axis.
    Shape chunks;
    bool has_index_first = false;
    bool has_index_checksum = false;
  };

  DType dtype = DType::Other;
  Shape shape;
  /// Of what is compressed together, which is less than a file where there are shards.
  Shape chunk_shape;
  std::optional<Shards> shards;
  /// A file is named by this prefix, if there is one, and its place in the grid.
  std::string key_prefix;
  std::string separator = ".";
  /// The value in chunks that were never written.
  std::string fill;

  // What was done to a chunk, in this order.
  /// The array's axis that each stored one is. Empty if they are in order.
  Shape axes;
  bool is_swapped = false;
  bool is_jpeg_xl = false;
  bool has_inner_checksum = false;
  std::optional<arrays::Codec> codec;
  bool has_outer_checksum = false;

  /// Why it cannot be read, if so.
  std::string obstacle;
};

/// From .zarray. Throws Unsupported for anything but numbers.
Description describe_version_2(const Json& metadata);
/// The same from zarr.json.
Description describe_version_3(const Json& metadata);

}  // namespace robospool::zarr
