#pragma once

#include <cstdint>
#include <string>

namespace robospool::logs {

/// A topic's messages of one type. Connections and files that agree on all five texts share a channel, so a topic has
/// several only if its type or definition differs.
struct Channel {
  /// As stored, which may be without the leading slash.
  std::string topic;
  /// "sensor_msgs/JointState", never with ROS 2's "/msg/"; "foxglove.CompressedImage". Empty without a schema.
  std::string type;
  /// Of the payloads: "cdr", "ros1", "protobuf", "json" or another.
  std::string encoding;
  /// "ros2msg", "ros1msg", "protobuf", "jsonschema" or another. Empty if the log holds no definition.
  std::string definition_encoding;
  std::string definition;
  /// Its place in Contents::channels.
  int index = 0;
  /// Final once the scan has ended.
  int64_t messages = 0;
};

}  // namespace robospool::logs
