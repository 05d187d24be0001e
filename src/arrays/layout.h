#pragma once

#include <optional>
#include <string>
#include <vector>

namespace robospool::arrays {

/// Where episodes and features lie in a file of plain arrays: a recipe's [source] table, which
/// docs/formats/hdf5-and-zarr.md describes. Paths and globs start at an episode's group.
struct ArrayLayout {
  /// What to do about an array with more or fewer rows than its episode has steps.
  enum class Uneven { Refuse, Cut, Pad };

  /// The groups that hold episodes, as a glob from the top of a file. Empty for the file itself.
  /// If it is not set, the rest amends the layout that the file is known to have.
  std::optional<std::string> episodes;
  /// Where a group holds many episodes end to end: arrays that are true at an episode's last step,
  std::vector<std::string> end_flags;
  /// or one that holds the row after each episode's last.
  std::string end_rows;
  /// Arrays that hold one value for an episode rather than one for each step.
  std::vector<std::string> fields;
  /// Arrays that are not cameras, whatever they look like.
  std::vector<std::string> numbers;
  /// Arrays that are cameras, and depth cameras, whatever they are called.
  std::vector<std::string> cameras;
  std::vector<std::string> depth;
  std::vector<std::string> skip;
  /// The masks that become splits.
  std::vector<std::string> splits;
  Uneven uneven = Uneven::Refuse;
  /// Whether red and blue are put right where the recorder is known to exchange them.
  bool true_colours = true;
};

/// The [source] table of the file that ReadOptions::recipe names, if there is one. Throws Usage, with the line.
std::optional<ArrayLayout> read_layout(const std::string& recipe);

}  // namespace robospool::arrays
