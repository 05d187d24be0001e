#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/lerobot/layout.h"
#include "statistics/statistics.h"

/// Statistics of actions relative to the state: of action[t + k] - state[t], for each k of a chunk and each t whose
/// chunk lies within its episode. lerobot stores them in place of the action's own, pooled over k. GR00T keeps them in
/// a file apart, with a row for each k. Neither says so, nor how they were made, so they are recognised by trying what
/// each could have done on a sample of the episodes.
namespace robospool::lerobot {

/// In DatasetInfo::declarations: the RelativeActions of meta/stats.json.
inline constexpr const char* kRelativeDeclaration = "lerobot-relative-actions";
/// In DatasetInfo::declarations: {"stored": GR00T's file, "groups": the RelativeActions of those that are recognised}.
inline constexpr const char* kRelativeGroupsDeclaration = "groot-relative-actions";

struct RelativeActions {
  /// Throws Corrupt.
  static RelativeActions from_json(const Json& json);
  Json to_json() const;
  int64_t width() const { return std::ssize(is_relative); }

  int64_t chunk_size = 1;
  /// For each element. The others stay absolute.
  std::vector<bool> is_relative;
  /// The elements' names, if they have any.
  std::vector<std::string> names;
  bool has_row_for_each_offset = false;
  /// The elements are a position and two rows of a rotation, and are taken in the frame of the state's pose.
  bool is_pose = false;
};

/// Where the elements are: from `action_first` on in the column `action`, and likewise for the state.
struct ActionColumns {
  std::string action;
  std::string state;
  int64_t action_first = 0;
  int64_t state_first = 0;
};

/// Calls its argument with the whole action and state columns of each episode.
using EpisodeVisit = std::function<void(const ArrayPtr& action, const ArrayPtr& state)>;
using ForEachEpisode = std::function<void(const EpisodeVisit&)>;

/// At most `limit` episodes, evenly spread. The layout must outlive the result.
ForEachEpisode episodes_of(const Layout& layout, const ActionColumns& columns, int64_t limit = INT64_MAX);

/// Exact. The count is that of the rows, and is 0 if no episode is as long as a chunk.
Statistics measure_relative(const RelativeActions& method, const ActionColumns& columns,
                            const ForEachEpisode& episodes);
/// Without the quantiles, in one pass.
Statistics relative_moments(const RelativeActions& method, const ActionColumns& columns,
                            const ForEachEpisode& episodes);

/// The columns of which lerobot makes its relative actions.
ActionColumns main_action_columns();
/// Those of one of GR00T's groups, and their width. `placed` has each feature under its stored name.
std::optional<std::pair<ActionColumns, int64_t>> group_columns(const std::vector<Feature>& placed,
                                                               const std::string& group);

/// How the action's entry of meta/stats.json was made, if it is of relative actions.
std::optional<RelativeActions> recognise_relative_actions(const Layout& layout, const Statistics& stored);
/// The same for a group of GR00T's file.
std::optional<RelativeActions> recognise_relative_group(const Layout& layout, const ActionColumns& columns,
                                                        int64_t width, const Statistics& stored);

/// How far `measured` lies from `stored`, in mean and deviation, as a share of the stored deviation.
double distance_between(const Statistics& stored, const Statistics& measured);

}  // namespace robospool::lerobot
