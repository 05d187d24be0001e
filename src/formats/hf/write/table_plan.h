#pragma once

#include <optional>
#include <vector>

#include "formats/hf/stored_columns.h"
#include "model/dataset.h"
#include "model/side_file.h"

/// From the model's features to a table's columns.
namespace robospool::hf {

/// Where a column's values come from: the episode's own feature, or counting.
enum class Source { Feature, EpisodeIndex, FrameIndex, Timestamp };

/// A column, or a part of a struct column, that is written on every row.
struct PlannedColumn {
  ColumnPath path;
  TypePtr type;
  Source source = Source::Feature;
  /// A position in TablePlan::placements and, for Source::Feature, in the schema.
  size_t feature = 0;
};

struct TablePlan {
  /// For the side file. Episode features are stored in the table of episodes, under names that no step's column has.
  std::vector<Placement> placements;
  /// Step features, the columns that we add, and the small episode features once more.
  std::vector<PlannedColumn> columns;
  /// The same, gathered into structs, as each file of rows has them.
  SchemaPtr schema;
  double fps = 0;
};

TablePlan plan_table(const DatasetInfo& info);

/// For more rows of the dataset that `existing` describes, whose files have `schema` and so `columns`. A new episode
/// feature gets no column, since all files must have the same: only the table of episodes holds it.
TablePlan plan_appended_table(const DatasetInfo& info, const DatasetInfo& existing, SchemaPtr schema,
                              const std::vector<StoredColumn>& columns);

}  // namespace robospool::hf
