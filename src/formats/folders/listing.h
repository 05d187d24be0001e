#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/path.h"
#include "formats/folders/options.h"

/// Finds the episodes below a folder, and the files of each, by their names alone.
namespace robospool::folders {

/// One file, or one run of numbered pictures.
struct Source {
  enum class Kind { Video, Pictures, Csv, Parquet, Numpy, Hdf5, Zarr, Json, Task, Unread };

  Kind kind;
  /// For pictures, their folder.
  Path path;
  /// From the episode's folder, with its extension. For pictures, a * stands for the number.
  std::string name;
  int64_t bytes = 0;
  /// What stands for the * in each picture's name, in order.
  std::vector<std::string> numbers;

  bool is_camera() const { return kind <= Kind::Pictures; }
  bool is_table() const { return kind >= Kind::Csv && kind <= Kind::Zarr; }
  bool is_arrays() const { return kind >= Kind::Numpy && kind <= Kind::Zarr; }
  /// `name` without its extension, or a picture's number.
  std::string stem() const;
  /// A table that holds more than another file's times.
  bool is_data_table() const;
};

enum class Layout { Plain, Droid, AgiBot, DiffusionPolicy };

/// Diffusion Policy's, beside `videos`.
inline constexpr std::string_view kReplayBuffer = "replay_buffer.zarr";

struct EpisodeFiles {
  /// Its folder, from the dataset's.
  std::string name;
  Path folder;
  std::vector<Source> sources;
  /// Its number, where episodes share a table.
  int64_t number = 0;
};

struct Listing {
  Layout layout = Layout::Plain;
  std::vector<EpisodeFiles> episodes;
  /// Files of data that no episode reads, and folders of other datasets.
  std::vector<Path> left_out;
  bool has_other_datasets = false;
};

/// A glance lists a bounded number of folders, and so may find only the first episodes.
Listing list_episodes(const Path& root, const SourceOptions& options, bool is_glance = false);

/// The first of two tables whose names differ only in a number, as episodes' and steps' files do. Null if
/// there are none.
const Source* numbered_table(const EpisodeFiles& episode);

/// The videos in a folder and near below it.
std::vector<Path> videos_near(const Path& folder);

}  // namespace robospool::folders
