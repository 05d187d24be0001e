#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/hf/write/part_writer.h"

/// What writing a new dataset and appending to one both do for each split.
namespace robospool::hf {

/// Throws Unsupported for a split that the library could not load.
void require_new_split(const Split& split, Container container);
[[noreturn]] void refuse_empty_split(const std::string& name);

/// That of the part's first episode, among the episodes that `info` gives its split.
int64_t position_in_split(const Part& part, const DatasetInfo& info);

struct SplitParts {
  /// Each of these becomes a shard.
  std::vector<const Receipt*> with_rows;
  EpisodeTable episodes;
  int64_t rows = 0;
  int64_t bytes = 0;
};

SplitParts parts_of_split(std::span<const Receipt> receipts, size_t split, const TablePlan& plan);

/// Writes state.json into `folder`: `state`, or a fresh one if that is null, with `files` added. A split that would
/// have no file gets an empty one, from which the library learns the columns.
void write_state(Json state, std::vector<std::string> files, const SplitParts& parts, const TablePlan& plan,
                 const LocalPath& folder);

/// For a saved split's own folder, which can be opened alone.
Json split_side_file(DatasetInfo info, std::span<const Placement> placements);

void write_json(const LocalPath& path, const Json& value);

}  // namespace robospool::hf
