#pragma once

#include <optional>
#include <string>

#include "base/output.h"
#include "model/dataset.h"

/// A table that says what the numbers of a step feature stand for, as meta/subtasks.parquet does for `subtask_index`.
/// It is read into DatasetInfo::label_tables. Where a row has more than a number and a text, its label is the JSON of
/// all but the number.
namespace robospool::lerobot {

/// Followed by the table's name, in DatasetInfo::declarations: its file and its columns.
inline constexpr const char* kLabelTableDeclaration = "lerobot-labels:";

/// Returns false, having changed nothing, unless the file is such a table for one of the features.
bool read_label_table(const Path& root, const Path& file, DatasetInfo& info);

/// The file of a table that came from one, below the dataset's folder.
std::optional<std::string> label_table_file(const DatasetInfo& info, const std::string& table);
/// `key` is the column of the data that refers to it.
void write_label_table(const DatasetInfo& info, const std::string& table, const std::string& key,
                       const LocalPath& path);

}  // namespace robospool::lerobot
