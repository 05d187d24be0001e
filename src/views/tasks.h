#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/dataset.h"
#include "views/episodes.h"
#include "views/view_options.h"

namespace robospool {

/// Takes the task from this feature: text as it is, a reference to the task table as the text there, and any other
/// whole number as its digits, ready to be reworded.
DatasetPtr with_task_from(DatasetPtr source, std::string_view feature);

/// Old texts and their new ones. All apply at once.
using Rewordings = std::map<std::string, std::string, std::less<>>;

Rewordings read_task_map(const Path& file);

/// They apply in this order.
struct TaskEdits {
  std::optional<std::string> for_all;
  /// The position of a step feature of text that holds every episode's new task.
  std::optional<size_t> from_feature;
  std::map<int64_t, std::string> by_episode;
  Rewordings rewordings;

  bool empty() const { return !for_all && !from_feature && by_episode.empty() && rewordings.empty(); }
};

/// A dataset without a task gains the feature `task`. Columns that refer to the task table (task_index, GR00T's
/// annotations) follow wherever they referred to the text that changed. An episode that is given a task loses the other
/// wordings of its old one.
DatasetPtr edit_tasks(DatasetPtr source, TaskEdits edits);

/// Without the numbers that were computed from the task, such as its embedding, which would be wrong for another.
/// Those in `renewed` were made for the new task, and stay.
DatasetPtr without_task_embeddings(DatasetPtr source, Findings& findings, const Schema& renewed = {});

/// Adds --task, --task-for and --reword-task to `edits`, whose rewordings are those of --task-map. Throws Usage for a
/// text that is empty, a rewording that matches no task of `dataset`, and a map of which no entry does. The `chosen`
/// episodes are searched first.
void add_task_options(TaskEdits& edits, const ViewOptions& view, const Dataset& dataset,
                      const EpisodeNumbering& numbering, const std::vector<int64_t>& chosen,
                      const ReadOptions& reading);

/// The texts of an episode's task in the order in which they come, without repeats that follow each other.
std::vector<std::string> read_tasks(const Dataset& dataset, int64_t episode);

}  // namespace robospool
