#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/path.h"
#include "model/finding.h"

/// Which files make up a dataset, as far as names and metadata tell.
namespace robospool::hf {

inline constexpr const char* kFormat = "hf";
inline constexpr std::string_view kDiskTarget = "hf";
inline constexpr std::string_view kHubTarget = "hf-parquet";

inline constexpr std::string_view kDictFile = "dataset_dict.json";
inline constexpr std::string_view kInfoFile = "dataset_info.json";
inline constexpr std::string_view kStateFile = "state.json";
inline constexpr std::string_view kCardFile = "README.md";

/// Our EpisodeTable in a split's folder. Its name does not end in .parquet, so that no tool takes it for steps.
inline constexpr std::string_view kEpisodeTableFile = "robospool.episodes";
/// The same in a Hub repository, from its root.
std::string hub_episode_table(std::string_view split);

/// Ends the stem of a shard that was added to a split later: train-00002-of-00003-appended.parquet. The library's
/// patterns match such a name, and it does not make the older shards, which keep their names, look like another series.
inline constexpr std::string_view kAppendedMark = "-appended";

struct ShardFile {
  /// It may be absent.
  Entry entry;
  /// Where the metadata is known to be right about them.
  std::optional<int64_t> rows;
  /// Whether the metadata names it. Otherwise it is only read because of where it lies, and may be anybody's.
  bool is_listed = false;

  bool is_present() const { return entry.type == Entry::Type::File; }
};

struct SplitFiles {
  std::string name;
  std::vector<ShardFile> shards;
  /// As declared.
  std::optional<int64_t> rows;
  std::optional<int64_t> bytes;
  std::optional<Path> episode_table;
  /// Where `save_to_disk` put it.
  std::optional<Path> folder;
};

struct Layout {
  /// "save_to_disk", "builder_cache", "hub_parquet", or for a lone shard "arrow" or "parquet".
  std::string version;
  /// Where the paths of videos and pictures start.
  Path media_root;
  std::vector<SplitFiles> splits;
  /// dataset_info.json, or what a card says in its place.
  Json info;
  Json side_file;
};

std::optional<Path> recognise(const Path& path);
/// `root` is what recognise() returned.
Layout find_layout(const Path& root, Findings& findings);
/// Format::files.
std::vector<Path> accounted_files(const Path& root);

/// Without the files that `map` and `filter` leave behind.
std::vector<Entry> arrow_files_in(const Path& folder);
/// The names of the folders in `root` that hold a saved split.
std::vector<std::string> saved_folders_in(const Path& root);

bool is_parquet(const Path& file);
/// "train", "validation" or "test" if one of the words in `name` is a customary name of that split, else empty.
std::string split_named_in(std::string_view name);

}  // namespace robospool::hf
