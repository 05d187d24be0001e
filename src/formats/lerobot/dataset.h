#pragma once

#include "formats/lerobot/layout.h"
#include "model/format.h"

namespace robospool::lerobot {

/// The episode feature for the tasks that an episode lists and none of its steps has, such as paraphrases.
inline constexpr const char* kOtherTasks = "other_tasks";

/// The episodes of a layout, with any that have no steps and so are not in LeRobot's tables.
DatasetPtr open_layout(Layout layout, const ReadOptions& options);

/// The text of each of an episode's task indices. One that the table lacks is taken from the episode's own list of
/// tasks if that leaves one answer, and is Corrupt otherwise. The texts live as long as the layout and `listed`.
std::vector<std::string_view> task_texts(const Layout& layout, const EpisodeEntry& entry,
                                         std::span<const int64_t> indices, std::vector<std::string>& listed,
                                         Findings& findings);

}  // namespace robospool::lerobot
