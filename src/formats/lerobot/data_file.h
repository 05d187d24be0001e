#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "formats/lerobot/file_set.h"
#include "table/parquet_file.h"

namespace robospool::lerobot {

/// Adjacent rows of a data file that have one episode_index.
struct Run {
  int64_t episode = 0;
  FileId file = kNoFile;
  int64_t first = 0;
  int64_t count = 0;
};

int64_t rows_in(std::span<const Run> runs);

/// A data file, and which episodes its rows say that they belong to. Immutable.
class DataFile {
 public:
  DataFile(const Path& path, FileId id, ParquetFooter rebuilt = nullptr);

  const ParquetFile& table() const { return table_; }
  /// Whether it has an episode_index column. Without one there are no runs.
  bool is_numbered() const { return table_.find_column("episode_index") >= 0; }
  /// By episode, then by row.
  const std::vector<Run>& runs() const { return runs_; }
  std::span<const Run> runs_of(int64_t episode) const;
  /// What it holds in memory, roughly.
  int64_t memory_size() const;

 private:
  ParquetFile table_;
  std::vector<Run> runs_;
};

/// One episode's rows. It keeps their files' footers alive.
class EpisodeRows {
 public:
  void append(std::shared_ptr<const DataFile> file, const Run& run) { pieces_.push_back({std::move(file), run}); }

  const Path& file() const { return pieces_.front().file->table().path(); }
  int64_t size() const;
  /// Those of some of its steps, of which there must be one at least.
  EpisodeRows slice(int64_t first, int64_t count) const;
  bool has(const std::string& column) const;
  /// Conformed to `type`, or as stored if that is null. Throws Corrupt for a column that is absent or will not conform.
  ArrayPtr read(const std::string& column, const TypePtr& type) const;
  ArrayPtr read_step(const std::string& column, const TypePtr& type, int64_t step) const;
  std::vector<int64_t> integers(const std::string& column) const;
  std::vector<double> numbers(const std::string& column) const;

 private:
  struct Piece {
    std::shared_ptr<const DataFile> file;
    Run run;
  };

  std::vector<Piece> pieces_;
};

/// The rows' timestamps, or if they have none those of a steady rate.
std::vector<double> step_times(const EpisodeRows& rows, int64_t length, double fps);

}  // namespace robospool::lerobot
