#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "arrays/file_set.h"
#include "arrays/layout.h"
#include "model/role.h"

namespace robospool::arrays {

/// What a file of a known layout states in its attributes. Episodes are named by the paths of their groups.
struct FileMetadata {
  std::optional<double> fps;
  std::map<std::string, std::string> tasks;
  /// Of the array `actions`. The last run ends with it.
  std::vector<RoleRun> action_roles;
  /// Whether its recorder gave RGB arrays to an encoder that takes BGR, so that its picture files have red for blue.
  bool has_bgr_stills = false;
  /// Named sets of episodes, which may overlap.
  std::map<std::string, std::vector<std::string>> masks;
};

/// A layout that needs no recipe.
struct Convention {
  std::string name;
  ArrayLayout layout;
  FileMetadata (*read_metadata)(const Tree& tree, const Path& file, const std::vector<std::string>& groups) = nullptr;
  /// Globs for arrays whose one row is the episode's, even where it has only one step.
  std::vector<std::string> initial;
};

/// All that a format of plain arrays has to supply.
struct Container {
  const char* name;
  /// The files, or the folders that count as such, of the dataset at `root`, in order. There is at least one.
  std::vector<Path> (*list_files)(const Path& root);
  FileSet::Opener open;
  std::optional<Convention> (*find_convention)(const Tree& tree);
};

}  // namespace robospool::arrays
