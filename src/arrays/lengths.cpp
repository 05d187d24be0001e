#include "arrays/lengths.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"

namespace robospool::arrays {

bool holds_actions(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, '/');
  const auto is_action = [](std::string_view part) { return part == "action" || part == "actions"; };
  // Isaac Lab observes the last action as obs/actions.
  return is_action(parts.front()) || (is_action(parts.back()) && !path.starts_with("obs") && !path.starts_with("info"));
}

bool has_row_for_each_action(std::string_view path) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"reward", "rewards", "done", "dones", "terminals", "timeouts", "terminated",
                                       "terminations", "truncated", "truncations", "base_action"});
  return holds_actions(path) || std::ranges::count(kNames, path) > 0;
}

int64_t count_steps(std::span<const RowCount> arrays) {
  const auto first_action = std::ranges::find_if(arrays, holds_actions, &RowCount::path);
  const int64_t actions = first_action == arrays.end() ? -1 : first_action->rows;
  // One reward more than there are actions means that an action is missing.
  const bool lacks_action = std::ranges::any_of(
      arrays, [&](const RowCount& one) { return one.rows == actions + 1 && has_row_for_each_action(one.path); });
  std::map<int64_t, int> votes;
  for (const RowCount& one : arrays) {
    if (one.rows == 1 && !has_row_for_each_action(one.path)) continue;
    ++votes[one.rows == actions + 1 && !lacks_action ? actions : one.rows];
  }
  if (votes.empty()) return arrays.empty() ? 0 : 1;
  const auto weight = [&](const auto& vote) { return std::tuple(vote.second, vote.first == actions, vote.first); };
  return std::ranges::max_element(votes, {}, weight)->first;
}

int64_t count_rows(std::span<const RowCount> arrays, std::span<const int64_t> ends, ArrayLayout::Uneven uneven) {
  if (arrays.empty()) return 0;
  const int64_t most = std::ranges::max_element(arrays, {}, &RowCount::rows)->rows;
  if (uneven == ArrayLayout::Uneven::Cut) {
    int64_t fewest = ends.empty() ? most : std::min(most, ends.back());
    for (const RowCount& one : arrays) {
      // An array of one row is likely the episode's own, and must not cut it to one step.
      if (one.rows > 1 || !ends.empty() || holds_actions(one.path)) fewest = std::min(fewest, one.rows);
    }
    return fewest;
  }
  if (!ends.empty()) return ends.back();
  return uneven == ArrayLayout::Uneven::Pad ? most : count_steps(arrays);
}

}  // namespace robospool::arrays
