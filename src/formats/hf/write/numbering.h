#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "formats/hf/write/part_writer.h"

namespace robospool::hf {

/// Continues the episode ids and row numbers of a dataset that has its own, so that users who group rows by id never
/// mix an appended episode with another.
///
/// `episode_index` and `index` go on after the greatest so far. Any other id may mean something, so it stays unless it
/// is taken; then a number goes on after the greatest, and a text gets a suffix. Where the existing splits each count
/// for themselves, so do the new rows. Parts are written in any order, so this copies each in turn at the end.
class Numbering {
 public:
  /// Reads those columns of every existing episode.
  Numbering(const Dataset& existing, const TablePlan& plan, Findings& findings);

  /// False if there is no such column, and a part's rows are right as they are.
  bool is_needed() const { return !columns_.empty(); }
  /// Copies a part's rows to `shard`. Parts must come in order.
  void copy_renumbered(const Receipt& part, const std::string& split, Container container, const LocalPath& shard);

 private:
  /// The values in use.
  struct Taken {
    std::set<std::string> ids;
    int64_t next_number = 0;
  };

  struct NumberedColumn {
    Feature feature;
    std::map<std::string, Taken> by_split;
    /// False if no value is in two splits. `by_split` then has one entry, under the empty name.
    bool restarts_in_each_split = false;
    /// The id of the episode being copied, as a column of one row.
    ArrayPtr id;
  };

  /// False for an `index` that turns out not to count rows.
  static bool read_existing(const Dataset& existing, size_t position, NumberedColumn& column);
  ArrayPtr free_id(const ArrayPtr& own, const Feature& feature, Taken& taken);
  /// New values for rows of one episode.
  ArrayPtr renumbered(const ArrayPtr& rows, bool starts_episode, const std::string& split, NumberedColumn& column);

  const SchemaPtr schema_;
  Findings& findings_;
  std::vector<NumberedColumn> columns_;
};

}  // namespace robospool::hf
