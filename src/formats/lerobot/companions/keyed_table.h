#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/lru_cache.h"
#include "formats/lerobot/layout.h"

/// A table beside the data whose rows name an episode, and perhaps a step, is read as optional features. Edits then
/// treat it like any other, and the writer makes the table anew from them.
///
///   one row for an episode      an episode feature for each column        labels.success
///   one row for every step      a step feature for each column            scores.sarm.progress
///   any rows for an episode     an episode feature, a list of records     segments
///   rows for some steps         a step feature of events, such a list     grasps
namespace robospool::lerobot {

/// Marks the features of such a table. Its name is the column's, and its detail is a TableLayout.
inline constexpr const char* kTableDeclaration = "lerobot-table";

/// What it takes to write a table again as it was.
struct TableLayout {
  static TableLayout from_json(const Json& json);
  Json to_json() const;

  /// Below the dataset's folder.
  std::string file;
  /// In order, with the keys.
  std::vector<std::string> columns;
  std::string episode_key;
  /// The columns that hold JSON text, for values that have no one plain type.
  std::vector<std::string> json_columns;
  /// Whether a record leaves out the keys for which it has no value.
  bool omits_nulls = false;
  char delimiter = ',';
  /// Whether the feature is a list of records, rather than one column.
  bool is_records = false;
  /// A Parquet file's own keys and values.
  Json footer;
  /// As in TextTable.
  Json object_form;
};

/// Safe to use from many threads.
class KeyedTable {
 public:
  /// Null unless the file is a table whose every row fits an episode of `dataset`.
  static std::shared_ptr<const KeyedTable> open(const Layout& dataset, const Path& file);

  const std::vector<Feature>& features() const { return features_; }
  /// `entry` is null for an episode that has no number.
  ArrayPtr read(size_t feature, const EpisodeEntry* entry) const;

 private:
  /// The first row and the length of each run of an episode's rows, by episode_index.
  using RowRuns = std::map<int64_t, std::vector<std::pair<int64_t, int64_t>>>;

  bool load(const Path& file);
  bool settle_features(const Layout& dataset);
  void add_feature(const std::string& column, const TypePtr& type, Scope scope);
  bool is_by_episode(const Layout& dataset) const;
  bool hides_labels() const;
  bool is_key(const std::string& column) const;
  TypePtr type_of(const std::string& column) const;
  ArrayPtr rows_of(const std::string& column, int64_t first, int64_t count) const;
  ArrayPtr episode_rows(const std::string& column, int64_t episode) const;
  std::vector<int64_t> steps_of(const EpisodeEntry& entry) const;
  std::shared_ptr<const RowRuns> runs() const;
  ArrayPtr read_records(const EpisodeEntry* entry, Scope scope) const;

  Path path_;
  TableLayout layout_;
  bool has_steps_ = false;
  int64_t row_count_ = 0;
  /// Parquet is read on demand, and text is held whole.
  std::unique_ptr<const ParquetFile> parquet_;
  std::vector<StoredColumn> columns_;
  std::vector<Feature> features_;
  mutable LruCache<int, RowRuns> runs_{1};
};

}  // namespace robospool::lerobot
