#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/hash.h"
#include "formats/log/containers/recording.h"

namespace robospool::logs {

/// Where the containers put what they find, one file of a recording after another.
class Scan {
 public:
  explicit Scan(const Recording::Visitor& visit) : visit_(visit) {}

  void begin_file(int32_t place, const Path& file);
  /// Returns its index, which is that of an earlier channel if they are the same.
  int add_channel(Channel channel);
  /// The message holds the stored bytes, which are inflated here if rosbag2 compressed them.
  void add_message(int channel, Message message);
  /// Reports that the file has lost its end, and what went with it.
  void cut_short(std::string_view loss);
  /// As cut_short(), for a file of records of which the last `unread` bytes gave nothing.
  void cut_short(int64_t unread);

  Contents& contents() { return contents_; }

 private:
  const Recording::Visitor& visit_;
  Contents contents_;
  std::map<Digest, int> channels_;
  int64_t definition_bytes_ = 0;
  int32_t place_ = 0;
  std::string file_;
  int64_t file_messages_ = 0;
};

}  // namespace robospool::logs
