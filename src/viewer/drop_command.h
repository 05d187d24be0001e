#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "views/view_options.h"

namespace robospool::viewer {

/// How the user named the dataset.
struct Source {
  Path path;
  ViewOptions view;
  ReadOptions reading;
};

/// The options that say how it is read, each after a space, quoted for a POSIX shell.
std::string option_words(const Source& source);

/// The `convert` command that writes what is on view, less some episodes: `words`, then --drop-episodes with
/// `already_dropped` and the others' numbers.
struct DropCommand {
  /// Quoted for a POSIX shell.
  std::string words;
  /// Empty, or a list that ends in a comma. It needs no quotes.
  std::string already_dropped;
};

/// `numbers` are those of the episodes on view.
DropCommand drop_command(Source source, const DatasetInfo& info, std::span<const int64_t> numbers);

}  // namespace robospool::viewer
