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
  /// Named sets of episodes, which may overlap.
  std::map<std::string, std::vector<std::string>> masks;
};

/// A layout that needs no recipe.
struct Convention {
  std::string name;
  ArrayLayout layout;
  FileMetadata (*read_metadata)(const Tree& tree, const std::vector<std::string>& groups) = nullptr;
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
