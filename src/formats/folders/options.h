#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "streams/align.h"

namespace robospool::folders {

/// A recipe's [source] table, which docs/formats/folders.md describes.
struct SourceOptions {
  /// Whether the table describes episodes inside files, and so is not for this format.
  bool is_for_arrays = false;
  /// A glob for the folders that are episodes, or empty.
  std::string folders;
  /// Globs for files, from an episode's folder, and for what is in them.
  std::vector<std::string> skip;
  std::vector<std::string> fields;
  std::vector<std::string> numbers;
  bool cuts_uneven = false;
  /// Whether a video's first frame was taken at the time of the first row.
  bool videos_start_with_rows = false;
  /// In nanoseconds, for times whose names do not tell.
  std::optional<double> time_unit;
  std::optional<double> rate;
  /// Whether the first column of a table without a header holds times, if the recipe says.
  std::optional<bool> starts_with_time;
  /// By globs of features' names.
  std::map<std::string, streams::Policy> policies;

  /// Whether steps go by the clocks even where the files have a row for each.
  bool asks_for_alignment() const { return rate || !policies.empty(); }
};

/// From the file that ReadOptions::recipe names, if any. Throws Usage, with the line.
SourceOptions read_source_options(const std::string& recipe);

}  // namespace robospool::folders
