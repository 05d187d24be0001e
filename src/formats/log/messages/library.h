#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/path.h"

namespace robospool::logs {

/// How the cause of an error starts when a definition is lacking that a MessageLibrary can give.
inline constexpr std::string_view kLogHoldsNo = "the log holds no";

/// ROS 2 definitions for logs that only name their types: the common ones, and those in a folder.
class MessageLibrary {
 public:
  MessageLibrary() = default;
  /// Reads each PACKAGE/msg/NAME.msg or PACKAGE/NAME.msg at or below `folder`. These go before the built-in ones.
  /// Throws Usage if there is none.
  explicit MessageLibrary(const Path& folder);

  /// The text of "package/Name".
  std::optional<std::string_view> find(const std::string& type) const;

 private:
  std::map<std::string, std::string> texts_;
};

}  // namespace robospool::logs
