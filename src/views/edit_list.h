#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/resources.h"
#include "model/dataset.h"
#include "table/sheet.h"

/// An edit list is a table with a row for each piece of an episode that is to be cut, relabelled or dropped.
/// docs/editing.md describes its columns.
namespace robospool {

/// From a file, or a JSON list of rows.
Sheet read_edit_list(const std::string& source);

/// Whether a column of this name is the list's own, or one that a listing works out. Any other is an episode field.
bool is_reserved_column(std::string_view name);

/// The sources as an edit list leaves them. Pieces and episodes are counted through the sources, one after another.
struct Pieces {
  struct Task {
    std::string text;
    /// Whether the row names steps, and so means this text for each of them.
    bool is_cut = false;
  };

  /// Cut, and with the new fields. Their tasks are still the old ones, since other options may yet say which feature
  /// holds the task.
  std::vector<DatasetPtr> sources;
  /// The episode of each piece.
  std::vector<int64_t> origins;
  /// By piece.
  std::map<int64_t, Task> tasks;
  /// The steps of each piece that is not its whole episode.
  std::map<int64_t, StepRange> cuts;
  bool has_cuts = false;
};

/// `episodes` has the episode that each number in the list stands for. An episode with no row is one piece, as it is.
/// `numbered_split` is the --split within which the numbers count, if any.
/// Throws Usage, naming the line, for a row that cannot apply.
Pieces apply_edit_list(const Sheet& list, std::vector<DatasetPtr> sources, const std::vector<int64_t>& episodes,
                       const std::string& numbered_split, const Resources& resources);

/// The tasks that the list gives to the `chosen` pieces of `dataset`, but for those that they have already. For a whole
/// episode that is its first task, which is the one that a listing shows.
std::map<int64_t, std::string> changed_tasks(const Pieces& pieces, const Dataset& dataset,
                                             const std::vector<int64_t>& chosen, const Resources& resources);

}  // namespace robospool
