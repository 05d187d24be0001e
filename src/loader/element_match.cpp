#include "loader/element_match.h"

#include <algorithm>
#include <map>
#include <set>

#include "views/element_order.h"

namespace robospool {
namespace {

using Names = std::vector<std::string>;

/// "left_arm[0]" and so on, if the ranges cover every element.
Names names_from_ranges(const Feature& feature) {
  if (feature.ranges.empty() || !feature.is_dense_numbers()) return {};
  Names names(value_count(feature.shape));
  for (const NamedRange& range : feature.ranges) {
    for (int64_t i = std::max<int64_t>(range.first, 0); i < std::min(range.end, std::ssize(names)); ++i) {
      if (names[i].empty()) names[i] = fmt::format("{}[{}]", range.name, i - range.first);
    }
  }
  const std::set<std::string_view> distinct(names.begin(), names.end());
  return distinct.size() == names.size() && !distinct.contains("") ? names : Names();
}

/// "motor_0", "motor_1" and so on tell no more than the positions do.
bool are_mere_numbers(const Names& names) {
  if (names.empty() || !names[0].ends_with('0')) return false;
  const std::string stem = names[0].substr(0, names[0].size() - 1);
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] != stem + std::to_string(i)) return false;
  }
  return true;
}

}  // namespace

std::vector<Names> comparable_element_names(const std::vector<const Feature*>& features) {
  std::vector<Names> own;
  std::vector<Names> from_ranges;
  for (const Feature* feature : features) {
    own.push_back(distinct_element_names(*feature));
    from_ranges.push_back(names_from_ranges(*feature));
  }
  const auto without_ranges = std::ranges::count(from_ranges, Names());
  const bool ranges_tell_more = without_ranges < std::ranges::count(own, Names()) ||
                                (without_ranges == 0 && std::ranges::any_of(own, are_mere_numbers));
  return ranges_tell_more ? from_ranges : own;
}

ElementMatch match_elements(const std::vector<const Feature*>& features) {
  const std::vector<Names> named = comparable_element_names(features);
  ElementMatch match;
  std::map<std::string_view, int64_t> positions;
  bool moves_any = false;
  for (const Names& names : named) {
    std::vector<int64_t>& places = match.places.emplace_back();
    bool moves = false;
    for (const std::string& name : names) {
      const auto [entry, is_new] = positions.try_emplace(name, std::ssize(match.names));
      if (is_new) match.names.push_back(name);
      moves |= entry->second != std::ssize(places);
      places.push_back(entry->second);
    }
    if (!moves) places.clear();
    moves_any |= moves;
  }
  for (size_t source = 0; moves_any && source < features.size(); ++source) {
    const Feature& feature = *features[source];
    if (!named[source].empty() && feature.shape.size() <= 1) continue;
    throw Error(ErrorKind::Usage, "the sources of the mixture name the elements of '{}' differently, and {}",
                feature.name,
                named[source].empty() ? fmt::format("source {} does not name them", source) : "it is not a vector")
        .advise(R"(Give them `names` or one order with a recipe, or pass match_elements="position".)");
  }
  return match;
}

}  // namespace robospool
