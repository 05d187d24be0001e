#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/side_file.h"
#include "model/writer.h"

namespace robospool::lerobot::write {

inline constexpr int64_t kMiB = 1 << 20;

inline constexpr std::string_view kFormat = "lerobot";

struct ExistingDataset;

enum class Version { V21, V30 };

/// The columns that every dataset has, and that are always made anew.
enum class BuiltIn { Timestamp, FrameIndex, EpisodeIndex, Index, TaskIndex };
inline constexpr std::array<std::string_view, 5> kBuiltInNames = {"timestamp", "frame_index", "episode_index", "index",
                                                                  "task_index"};

/// Where a feature's values go.
enum class StoredIn {
  Column,      // The data files, a video, or the episode table.
  TaskList,    // The episode's `tasks`, after those of its steps.
  KeyedTable,  // The table beside the data that it was read from.
};

/// One feature to be written.
struct Slot {
  /// Its position in the source's schema. None for a column that is counted up: a built-in one, or when appending, one
  /// of the dataset's own bookkeeping that the new episodes lack.
  std::optional<size_t> source;
  Placement placement;
  /// The built-in column that has the feature's own name, if any.
  std::optional<BuiltIn> namesake;
  /// Whether every value equals its namesake's. The built-in column then stands for both, and this one is not written.
  bool is_redundant = false;
  /// Whether the parts hold it packed. Other packing waits until all values have been seen.
  bool is_packed_in_parts = false;
  /// Whether the dataset that is appended to has this column, which settles its packing.
  bool is_existing = false;
  /// How that dataset nests its statistics, if it has any.
  Shape stored_statistics_shape;
  StoredIn stored_in = StoredIn::Column;
  /// Whether episodes.jsonl holds it as real lists, which are read back without the side file.
  bool is_json_list = false;

  const Feature& feature() const { return placement.feature; }
  const std::string& key() const { return placement.stored_name; }
  bool is_packed_as_json() const { return placement.packing == Packing::JsonText; }
  bool is_video() const;
  /// A camera whose pixels are stored as a tensor, as they were declared.
  bool is_pixel_array() const;
  /// One of lerobot's two language columns.
  bool is_language() const;
  bool has_column() const { return stored_in == StoredIn::Column && !is_redundant && !is_video(); }
  bool has_statistics() const;
  /// Whether its values depend on other parts, so that finishing measures them.
  bool is_numbered_late() const;
  /// Of its statistics.
  int64_t dimensions() const;
  Shape statistics_shape() const;
  /// A column from a part, as it goes into the dataset.
  ArrayPtr packed(const ArrayPtr& values) const;
};

/// Where each feature goes, and how large files grow.
struct OutputLayout {
  OutputLayout(WriteSpec write_spec, Version format_version);

  size_t position_of(BuiltIn column) const { return steps.size() - kBuiltInNames.size() + static_cast<size_t>(column); }
  /// What the side file says.
  std::vector<Placement> placements() const;

  WriteSpec spec;
  /// Null unless appending.
  std::shared_ptr<const ExistingDataset> existing;
  Version version;
  bool is_for_groot = false;
  double fps;
  /// The source's step features, and then those that are counted up, the built-in columns last.
  std::vector<Slot> steps;
  /// The source's episode features.
  std::vector<Slot> fields;
  /// The source's info.json, less what the model has a place for.
  Json declared;
  int64_t chunks_size;
  int64_t data_file_bytes;
  int64_t video_file_bytes;
};

/// Whether these values of a slot can be stored as they are, where its type alone does not settle that.
bool can_stay_plain(const Slot& slot, const ArrayPtr& values, Version version);

}  // namespace robospool::lerobot::write
