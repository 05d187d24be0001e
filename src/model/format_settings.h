#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/json.h"

namespace robospool {

/// What the user has said to the options that formats declare for themselves, by flag.
struct FormatSettings {
  /// Empty if it was not given.
  std::string text(std::string_view flag) const;
  bool is_on(std::string_view flag) const;
  /// Those that were given.
  Json to_json() const;

  std::map<std::string, std::string, std::less<>> texts;
  std::map<std::string, bool, std::less<>> switches;
};

}  // namespace robospool
