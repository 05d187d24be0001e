#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats/lerobot/layout.h"

/// The dataset that episodes are appended to, as it is stored. The new files follow it in paths, columns and types.
namespace robospool::lerobot::write {

/// The dataset's own folder, or that of one of its splits.
struct ExistingFolder {
  /// Throws unless its numbering can be continued.
  ExistingFolder(const Path& folder, std::string split_name);

  /// Null if it stores no such step feature.
  const Field* field(const std::string& key) const;
  bool has_episode_column(const std::string& key) const;
  /// Whether the side file says that this column holds its values as JSON text.
  bool is_packed_as_json(const std::string& key, Scope scope) const;
  /// In which the first episode's statistics of a feature are stored. Empty if there are none.
  Shape statistics_shape(const Field& field) const;

  /// The split that appended episodes join.
  std::string split;
  Layout layout;
  int64_t steps = 0;
  /// Null if there is none.
  Json side_file;
  /// The files of meta/episodes/, in order.
  std::vector<Path> episode_files;
  /// The columns of the first data file, and of all the episode files. Each is null where there is no such file.
  std::shared_ptr<arrow::Schema> data_schema;
  std::shared_ptr<arrow::Schema> episode_schema;
};

struct ExistingDataset {
  /// Throws Unsupported if one of the splits that get episodes has no place in it.
  ExistingDataset(const Path& dataset_root, const std::vector<Split>& splits);

  /// Null for a split that is new.
  const ExistingFolder* folder_of(const std::string& split) const;
  /// Where it comes to how features are stored, in which the folders agree.
  const ExistingFolder& any_folder() const { return folders.front(); }

  Path root;
  /// Empty if the dataset is a single folder.
  std::vector<std::string> split_folders;
  /// Those that get episodes, else the first.
  std::vector<ExistingFolder> folders;
};

}  // namespace robospool::lerobot::write
