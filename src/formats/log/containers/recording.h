#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/path.h"
#include "formats/log/containers/channel.h"
#include "model/finding.h"

namespace robospool::logs {

/// Where a payload lies. It is plain data, and holds for as long as the recording's files stay the same.
struct Locator {
  /// Its place in Recording::files.
  int32_t file = 0;
  /// Whether the stored bytes are a zstd frame of the payload.
  int32_t is_packed = 0;
  /// A compressed chunk's offset in the file, or SQLite's row. It is -1 where the bytes lie in the file as they are.
  int64_t chunk = -1;
  /// Of the stored bytes, in the inflated chunk or else in the file.
  int64_t offset = 0;
  int64_t size = 0;
};

struct Message {
  /// In nanoseconds. Only MCAP has a publish time; elsewhere it is a copy of the log time.
  int64_t log_time = 0;
  int64_t publish_time = 0;
  /// Inflated. It is valid until the visitor returns.
  std::string_view payload;
  Locator locator;
};

/// What a scan learns besides the messages.
struct Contents {
  /// In order of first mention, with those that have no message.
  std::vector<Channel> channels;
  /// A ROS 2 bag's `custom_data`, and the entries of MCAP's Metadata records.
  std::map<std::string, std::string> metadata;
  /// `log-cut-short` for each file that was never closed or has lost its end, and `log-metadata-missing`.
  std::vector<Finding> findings;
};

/// One run of a recorder: a file, or the files of a split bag. It holds nothing open, so it is cheap to keep and copy.
/// Its methods are safe from many threads and after fork().
struct Recording {
  using Visitor = std::function<void(const Channel&, const Message&)>;

  /// The bag's folder, or the first file.
  Path path;
  /// In order.
  std::vector<Path> files;
  /// Absent or not, the files beside them that a scan also reads: metadata.yaml and SQLite's `-wal`.
  std::vector<Path> companions() const;

  /// Visits each whole message in file order, which is not time order. It holds one chunk at a time. A file that is
  /// cut short gives what is whole and a finding; damage to a file that was closed throws Corrupt.
  Contents scan(const Visitor& visit) const;

  /// A payload again. The chunks that were inflated last are kept.
  Bytes read(const Locator& locator) const;
};

/// Whether the name is that of an MCAP file, a ROS 2 SQLite file (either may end in .zstd) or a ROS 1 bag.
bool is_log_name(std::string_view name);

/// The recordings at or below `path` (three folders deep), in natural order: bag_2 comes before bag_10. It reads no
/// log.
///
/// A folder with rosbag2's metadata.yaml is one recording, and so is a folder NAME whose logs are all NAME_0, NAME_1...
/// in ROS 2's containers, as a crash leaves it. Any other file is a recording of its own.
std::vector<Recording> find_recordings(const Path& path);

}  // namespace robospool::logs
