#include "loader/statistics/groups.h"

namespace robospool {

std::vector<Group> listed_groups(const Schema& schema, std::string_view list) {
  std::vector<Group> groups;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    const Feature& feature = schema.features[i];
    if (!feature.is_dense_numbers()) continue;
    const int64_t width = value_count(feature.shape);
    for (const NamedRange& range : feature.ranges) {
      const int64_t end = range.end == 0 ? width : range.end;
      if (range.group == list && range.first >= 0 && range.first < end && end <= width) {
        groups.push_back({range.name, i, range.first, end});
      }
    }
  }
  return groups;
}

std::optional<Group> find_group(const Schema& schema, std::string_view list, std::string_view name) {
  for (const Group& group : listed_groups(schema, list)) {
    if (group.name == name) return group;
  }
  return std::nullopt;
}

}  // namespace robospool
