#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/schema.h"

/// The named parts of the action and of the state, by which GR00T keeps its statistics.
namespace robospool {

inline constexpr std::string_view kActionGroups = "action";
inline constexpr std::string_view kStateGroups = "state";

struct Group {
  std::string name;
  /// A position in the schema, and that feature's elements from `first` to before `end`.
  size_t feature;
  int64_t first;
  int64_t end;
};

/// Those in one of the two lists, in the schema's order.
std::vector<Group> listed_groups(const Schema& schema, std::string_view list);
std::optional<Group> find_group(const Schema& schema, std::string_view list, std::string_view name);

}  // namespace robospool
