#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/output.h"
#include "table/sheet.h"
#include "viewer/apply_command.h"

namespace robospool::viewer {

/// The option under which the steps on view are not the stored ones, which an edit list counts. Empty if they are.
std::string option_that_moves_steps(const ViewOptions& options, const DatasetInfo& info);

/// What the user has marked: an edit list in a CSV file outside the dataset. The file is the only state, so other
/// viewers and a spreadsheet may change it at any time. Safe to use from many threads.
///
/// The page sees an episode's marks as its rows, each an object of the cells that are not empty. Those that name the
/// episode are added here: its number, its split and its digest.
class Marks {
 public:
  /// With no `file`, it takes the one that belongs to this dataset and split, and sets aside the rows in it that were
  /// made for other episodes. In a file that the user named, those are an error. Nothing is written before a mark is.
  Marks(Source source, DatasetView view, const std::string& file);

  /// Where marks go, or why there can be none.
  std::string greeting() const;

  /// {"file", "command", "columns", "refusals", "notice", "episodes"}. "columns" has the names that `success` and
  /// `note` go by, "refusals" the reason for each kind of mark that cannot be made, and "episodes" [NUMBER, ROWS].
  Json report() const;

  /// Takes a list of {"episode", "before", "after"}, and saves all of them or none. If an episode's rows are no longer
  /// `before`, nothing changes. Returns report() with "is_saved". Throws Usage for rows that `convert` would refuse.
  Json change(const Json& changes);

 private:
  using Row = std::map<std::string, std::string>;
  using RowsByEpisode = std::map<int64_t, std::vector<Row>>;

  void find_refusals();
  void set_aside_other_episodes();
  void require_applicable(const Sheet& list) const;
  RowsByEpisode read() const;
  void write(const RowsByEpisode& rows) const;

  const Source source_;
  const DatasetView view_;
  /// The episodes as they are stored, each at its number.
  const DatasetView stored_;
  /// 0, 1, 2 and so on for each of them.
  std::vector<int64_t> numbers_;
  const LocalPath file_;
  const std::string success_column_;
  const std::string note_column_;
  Json refusals_ = Json::object();
  std::string notice_;
  std::mutex mutex_;
};

}  // namespace robospool::viewer
