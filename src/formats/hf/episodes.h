#pragma once

#include <map>
#include <optional>
#include <vector>

#include "formats/hf/layout.h"
#include "formats/hf/row_table.h"
#include "formats/hf/scan.h"
#include "model/format.h"
#include "table/episode_table.h"

/// Divides a flat table's rows into episodes: by the tables of episodes that we store beside the rows, as long as those
/// still fit, and otherwise by a scan of the columns that mark episodes (see scan.h).
namespace robospool::hf {

/// Our tables of episodes, one for each split, or none unless every split has one and they have the same features.
/// Naming an episode column sets them aside.
std::vector<EpisodeTable> read_episode_tables(const Layout& layout, const ReadOptions& options);

/// Takes out the columns that only repeat the table's features on each row.
void hide_repeats(std::vector<StoredColumn>& columns, const EpisodeTable& table);

/// With `find_episodes`, it has the markers that the columns offer, which may be none.
ScanPlan plan_scan(const std::vector<StoredColumn>& columns, bool find_episodes, const ReadOptions& options);

struct Episodes {
  /// The first row of each, and then the row count.
  std::vector<int64_t> starts;
  std::vector<int64_t> count_by_split;
  /// The features of our tables, if those are believed, with a row for every episode of the dataset.
  std::vector<Feature> features;
  std::vector<ArrayPtr> values;
  /// Those that lost rows, or may have, and why.
  std::map<int64_t, Error> losses;
  /// The columns that repeat those features on each row, and an episode id if there is one. Another tool may have
  /// sorted or edited the rows since the tables were written, which would show in these.
  std::vector<StoredColumn> constant_columns;
  bool is_from_tables = false;

  int64_t size() const { return static_cast<int64_t>(starts.size()) - 1; }
  RowRange rows(int64_t episode) const { return {starts[episode], starts[episode + 1] - starts[episode]}; }
};

/// Whether these rows of an episode say what our tables say of it.
bool rows_agree(const Episodes& episodes, int64_t episode, RowRange rows, const RowTable& table);

/// From our tables if their lengths add up to the rows and a sample of episodes agrees, else from the marker columns.
/// It also settles the shapes that `columns` leave open, and hides the repeats.
Episodes find_episodes(const Layout& layout, const std::vector<EpisodeTable>& stored, const RowTable& table,
                       std::vector<StoredColumn>& columns, const ReadOptions& options);

}  // namespace robospool::hf
