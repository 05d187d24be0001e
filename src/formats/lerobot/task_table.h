#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/lerobot/info.h"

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

/// An absent or unreadable table is reported, and is empty: the episodes' own lists may still name the tasks.
TaskTable read_task_table(const Path& root, const Info& info, Findings& findings);

}  // namespace robospool::lerobot
