#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "formats/lerobot/info.h"
#include "table/parquet_file.h"

namespace robospool::lerobot {

/// meta/tasks.parquet or meta/tasks.jsonl, by task_index.
struct TaskTable {
  Path file;
  std::vector<std::string> texts;
  /// False for an index that the table skips, or gives two texts.
  std::vector<bool> known;
  /// The column of meta/tasks.parquet that has the texts.
  std::string text_column;

  bool has(int64_t index) const { return index >= 0 && index < std::ssize(known) && known[index]; }
};

/// The column that pandas makes the index, which is where lerobot looks for a task's text. -1 if there is none.
int pandas_index(const ParquetFile& table);
/// A schema that makes this column the index, if it is one of the fields.
std::shared_ptr<arrow::Schema> with_pandas_index(const arrow::FieldVector& fields, const std::string& index);

/// Tells whether a table is still the one that some other file was written for.
std::string digest_of_tasks(const std::vector<std::string>& texts);

/// An absent or unreadable table is reported, and is empty: the episodes' own lists may still name the tasks.
TaskTable read_task_table(const Path& root, const Info& info, Findings& findings);

}  // namespace robospool::lerobot
