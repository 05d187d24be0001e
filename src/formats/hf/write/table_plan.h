#pragma once

#include <optional>
#include <vector>

#include "formats/hf/shard.h"
#include "model/dataset.h"
#include "model/side_file.h"
#include "table/hf_features.h"

/// From the model's features to a table's columns.
namespace robospool::hf {

enum class Source { Feature, EpisodeIndex, FrameIndex, Timestamp };

/// A column, or a part of a struct column, that is written on every row.
struct PlannedColumn {
  ColumnPath path;
  Json node;
  Source source = Source::Feature;
  /// A position in TablePlan::placements and, for Source::Feature, in the schema.
  size_t feature = 0;
};

struct TablePlan {
  /// For the side file. Episode features are stored in the table of episodes, under names that no step's column has.
  std::vector<Placement> placements;
  /// Step features, the columns that we add, and the small episode features once more.
  std::vector<PlannedColumn> columns;
  /// The same, gathered into structs.
  std::vector<HfColumn> top_columns;
  double fps = 0;
};

TablePlan plan_table(const DatasetInfo& info);

}  // namespace robospool::hf
