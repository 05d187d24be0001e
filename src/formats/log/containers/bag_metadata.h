#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/path.h"

namespace robospool::logs {

inline constexpr const char* kBagMetadataFile = "metadata.yaml";

/// What we take from a ROS 2 bag's metadata.yaml. Its counts and topics are not believed.
struct BagMetadata {
  /// Base names, since old bags repeat the folder's.
  std::vector<std::string> files;
  std::map<std::string, std::string> custom_data;
};

/// Empty if the folder has no such file, or one that is not rosbag2's.
std::optional<BagMetadata> read_bag_metadata(const Path& folder);

}  // namespace robospool::logs
