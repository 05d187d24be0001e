#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/index_store.h"
#include "formats/hf/stored_columns.h"

/// What only a pass over a file's rows can tell: where episodes start, and whether lists have one size.
namespace robospool::hf {

/// The columns that part a flat table into episodes. Either may be null.
struct EpisodeMarkers {
  const Feature* episode = nullptr;
  const Feature* counter = nullptr;
};

/// Those with the roles for it, and among several the one with the most usual name. `episode_column` is the user's
/// choice, or empty.
EpisodeMarkers find_markers(const std::vector<const Feature*>& features, const std::string& episode_column = {});
/// Among its step features.
EpisodeMarkers find_markers(const Schema& schema);

/// What a row says of its episode.
struct RowMark {
  std::string episode;
  std::optional<double> counter;

  bool starts_episode_after(const RowMark& previous) const;
};

struct ShardScan {
  /// The rows that start an episode, apart from row 0, for which the file before has to be asked.
  std::vector<int64_t> starts;
  /// The rows within episodes whose counter is not one more than the last.
  int64_t jump_count = 0;
  int64_t first_jump = 0;
  /// The rows at which the counter falls, but not to the start of an episode.
  int64_t stray_count = 0;
  RowMark first;
  RowMark last;
  /// For each column that was measured, the shape that all rows have, if they do.
  std::vector<std::optional<Shape>> shapes;
};

struct ScanPlan {
  std::optional<ColumnPath> episode;
  std::optional<ColumnPath> counter;
  std::vector<ColumnPath> measured;

  /// Under which its results are kept in the index.
  std::string index_kind() const;
};

ShardScan scan_shard(const Shard& shard, const ScanPlan& plan, const IndexStore& index);

}  // namespace robospool::hf
