#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/path.h"
#include "formats/lerobot/json_columns.h"
#include "model/column_type.h"
#include "model/finding.h"

namespace robospool::lerobot {

/// The episode table as it is stored: meta/episodes/, or meta/episodes.jsonl with meta/episodes_stats.jsonl.
/// Task lists and statistics are the bulk of it, and are read only on request. Safe to use from many threads.
class EpisodeRecords {
 public:
  /// `skips_damage` reports a file or line that cannot be read, and goes on without its records.
  static std::shared_ptr<const EpisodeRecords> read(const Path& root, bool is_v3, bool skips_damage,
                                                    Findings& findings);
  virtual ~EpisodeRecords() = default;

  /// The table's file or folder.
  const Path& path() const { return path_; }
  int64_t size() const { return size_; }
  /// All but "tasks" and the statistics. A record that lacks a value has null.
  const std::vector<StoredColumn>& columns() const { return columns_; }
  /// A column of single numbers, with NaN for null. Empty if there is no such column.
  std::vector<double> numbers(const std::string& name) const;

  virtual Path file_of(int64_t record) const = 0;
  virtual std::vector<std::string> tasks(int64_t record) const = 0;
  /// For each record, whether it lists more than one task.
  virtual std::vector<bool> lists_several_tasks() const = 0;
  /// {"min": [...], "max": [...], ...} as stored for one feature. Empty if there are none. Unless they are to be
  /// `complete`, the count and the quantiles may be left out.
  virtual Json statistics(int64_t record, const std::string& key, bool complete) const = 0;

 protected:
  Path path_;
  int64_t size_ = 0;
  std::vector<StoredColumn> columns_;
};

/// Whether a column of the episode table is LeRobot's own, rather than a feature of the episodes.
bool is_own_episode_column(std::string_view column);

}  // namespace robospool::lerobot
