#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "views/dataset_view.h"

namespace robospool::viewer {

/// How the user named the dataset.
struct Source {
  Path path;
  ViewOptions view;
  ReadOptions reading;
};

/// The options that say how it is read, each after a space, quoted for a POSIX shell.
std::string option_words(const Source& source);

/// The `convert` command that writes the episodes on `view` under the edit list `file`, quoted for a POSIX shell.
/// `numbered` is how many episodes have a number, on view or not. `columns` are those of the list that have a value,
/// apart from the ones that name the episode.
std::string apply_command(Source source, const DatasetView& view, int64_t numbered, const std::string& file,
                          const std::set<std::string>& columns);

}  // namespace robospool::viewer
