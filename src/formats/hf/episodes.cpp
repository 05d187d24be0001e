#include "formats/hf/episodes.h"

#include <algorithm>
#include <numeric>

#include "base/limits.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/hf/dense_rows.h"
#include "formats/hf/format.h"
#include "model/columns.h"
#include "model/conform.h"

namespace robospool::hf {
namespace {

constexpr int64_t kEpisodesCompared = 16;

/// Positions among a RowTable's shards.
struct ShardRange {
  size_t first;
  size_t end;
};

std::vector<ShardRange> shards_by_split(const Layout& layout) {
  std::vector<ShardRange> ranges;
  size_t first = 0;
  for (const SplitFiles& split : layout.splits) {
    ranges.push_back({first, first + split.shards.size()});
    first = ranges.back().end;
  }
  return ranges;
}

/// The rows that each of a split's files was written with. Empty unless they add up to its table's episodes.
std::optional<std::vector<int64_t>> written_rows(const EpisodeTable& stored, ShardRange shards, const RowTable& table) {
  const bool is_recorded = stored.file_rows.size() == shards.end - shards.first;
  std::vector<int64_t> rows;
  for (size_t i = shards.first; i < shards.end; ++i) {
    rows.push_back(table.shard(i).row_count());
    if (table.loss(i) && is_recorded) rows.back() = std::max(rows.back(), stored.file_rows[i - shards.first]);
  }
  if (std::reduce(rows.begin(), rows.end()) != std::reduce(stored.lengths.begin(), stored.lengths.end()))
    return std::nullopt;
  return rows;
}

bool add_up(const std::vector<EpisodeTable>& stored, const Layout& layout, const RowTable& table, Findings& findings) {
  const std::vector<ShardRange> ranges = shards_by_split(layout);
  for (size_t split = 0; split < stored.size(); ++split) {
    if (written_rows(stored[split], ranges[split], table)) continue;
    findings.warn("hf-episode-table-unusable", {layout.splits[split].episode_table->str()},
                  "its episodes do not add up to the rows, so episodes are found from the columns");
    return false;
  }
  return !stored.empty();
}

/// Each episode gets those of its rows that are still there.
void add_listed(const EpisodeTable& stored, ShardRange shards, const RowTable& table, Episodes& episodes) {
  const std::vector<int64_t> written = written_rows(stored, shards, table).value();
  size_t shard = shards.first;
  int64_t used = 0;
  for (int64_t left : stored.lengths) {
    int64_t end = episodes.starts.back();
    while (left > 0) {
      const int64_t rows = std::min(left, written[shard - shards.first] - used);
      const int64_t present = std::clamp<int64_t>(table.shard(shard).row_count() - used, 0, rows);
      if (present < rows) episodes.losses.emplace(episodes.size(), *table.loss(shard));
      end += present;
      left -= rows;
      used = left > 0 ? 0 : used + rows;
      if (left > 0) ++shard;
    }
    episodes.starts.push_back(end);
  }
  episodes.count_by_split.push_back(std::ssize(stored.lengths));
}

Episodes from_tables(const std::vector<EpisodeTable>& stored, const Layout& layout, const RowTable& table) {
  Episodes episodes{{0}, {}, stored.front().features};
  const std::vector<ShardRange> ranges = shards_by_split(layout);
  for (size_t split = 0; split < stored.size(); ++split) add_listed(stored[split], ranges[split], table, episodes);
  for (size_t i = 0; i < episodes.features.size(); ++i) {
    const TypePtr type = episodes.features[i].type();
    std::vector<ArrayPtr> pieces;
    pieces.reserve(stored.size());
    for (const EpisodeTable& one : stored) pieces.push_back(conform(one.columns[i], type));
    episodes.values.push_back(concatenate(pieces, type));
  }
  return episodes;
}

std::optional<Episodes> from_tables_if_true(const std::vector<EpisodeTable>& stored, const Layout& layout,
                                            const RowTable& table, const std::vector<StoredColumn>& columns,
                                            Findings& findings) {
  if (!add_up(stored, layout, table, findings)) return std::nullopt;
  Episodes episodes = from_tables(stored, layout, table);
  episodes.is_from_tables = true;
  std::vector<const Feature*> steps;
  for (const StoredColumn& column : columns) {
    if (std::ranges::count(episodes.features, column.feature.stored_name, &Feature::stored_name) > 0) {
      episodes.constant_columns.push_back(column);
    } else {
      steps.push_back(&column.feature);
    }
  }
  const Feature* id = find_markers(steps).episode;
  std::ranges::copy_if(columns, std::back_inserter(episodes.constant_columns),
                       [&](const StoredColumn& column) { return &column.feature == id; });
  const int64_t count = std::min(episodes.size(), kEpisodesCompared);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t episode = i * episodes.size() / count;
    try {
      if (episodes.losses.contains(episode) || rows_agree(episodes, episode, episodes.rows(episode), table)) continue;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Corrupt) throw;
      continue;  // Reading the episode will report it.
    }
    findings.warn("hf-episode-table-unusable", {.file = layout.splits.front().episode_table->str(), .episode = episode},
                  "the rows were sorted or edited after it was written, so episodes are found from the columns");
    return std::nullopt;
  }
  return episodes;
}

/// Whether the files that can be seen all start with an episode, so that a lost one took no part of another's.
bool files_hold_whole_episodes(const std::vector<ShardScan>& scans, ShardRange shards, const RowTable& table) {
  int64_t seen = 0;
  for (size_t i = shards.first + 1; i < shards.end; ++i) {
    const RowMark& first = scans[i].first;
    const bool follows_on = !table.loss(i - 1) && table.shard(i - 1).row_count() > 0;
    if (table.shard(i).row_count() == 0 || (!follows_on && !first.counter)) continue;
    if (!(follows_on ? first.starts_episode_after(scans[i - 1].last) : first.counter == 0)) return false;
    ++seen;
  }
  return seen > 0;
}

/// No episode reaches across lost rows, and those beside them count as lost unless something shows that they are whole.
void add_scanned(const std::vector<ShardScan>& scans, const SplitFiles& split, ShardRange shards, const RowTable& table,
                 Episodes& episodes) {
  const int64_t before = std::ssize(episodes.starts);
  const bool has_all_rows = split.rows == table.first_row_of(shards.end) - table.first_row_of(shards.first);
  const bool holds_whole = files_hold_whole_episodes(scans, shards, table);
  const RowMark* previous = nullptr;
  const Error* gap = nullptr;
  for (size_t i = shards.first; i < shards.end; ++i) {
    const ShardScan& scan = scans[i];
    if (table.shard(i).row_count() > 0) {
      if (gap != nullptr && !holds_whole && scan.first.counter != 0)
        episodes.losses.emplace(episodes.starts.size(), *gap);
      const int64_t first_row = table.first_row_of(i);
      if (previous == nullptr || scan.first.starts_episode_after(*previous)) episodes.starts.push_back(first_row);
      for (const int64_t row : scan.starts) episodes.starts.push_back(first_row + row);
      limits::check(std::ssize(episodes.starts), limits::kEpisodes, "the number of episodes");
      previous = &scan.last;
      gap = nullptr;
    }
    if (!table.loss(i) || has_all_rows) continue;
    const bool starts_split = previous == nullptr && gap == nullptr;
    gap = &*table.loss(i);
    if (table.shard(i).row_count() == 0 && (holds_whole || starts_split)) {
      // One episode without rows stands for however many the file held.
      episodes.losses.emplace(episodes.starts.size(), *gap);
      episodes.starts.push_back(table.first_row_of(i));
    }
    const bool is_cut = table.shard(i).row_count() > 0 && !table.shard(i).has_end();
    if (previous != nullptr && (is_cut || !holds_whole)) episodes.losses.emplace(episodes.starts.size() - 1, *gap);
    previous = nullptr;
  }
  episodes.count_by_split.push_back(std::ssize(episodes.starts) - before);
}

void check_counter(const std::vector<ShardScan>& scans, const RowTable& table, const ScanPlan& plan,
                   const Episodes& episodes, Findings& findings) {
  const int64_t rows = episodes.starts.back();
  int64_t strays = 0;
  int64_t jumps = 0;
  for (const ShardScan& scan : scans) {
    strays += scan.stray_count;
    jumps += scan.jump_count;
  }
  if (strays > rows / 8 && strays > 2) {
    throw Error(ErrorKind::Corrupt, "the rows are shuffled, so that an episode's steps do not follow each other")
        .at({.feature = feature_name(*plan.counter)})
        .classify("hf-rows-shuffled")
        .advise("Sort them by episode and frame with datasets' sort(), and save them again.");
  }
  // A counter that never goes up by one has a stride of its own.
  if (jumps > (rows - episodes.size()) / 2) return;
  for (size_t i = 0; i < scans.size(); ++i) {
    if (scans[i].jump_count == 0) continue;
    const int64_t row = table.first_row_of(i) + scans[i].first_jump;
    const int64_t episode = std::ranges::upper_bound(episodes.starts, row) - episodes.starts.begin() - 1;
    findings.add({.code = "row-index-broken",
                  .message = "it does not go up by one here, so rows were lost or repeated",
                  .place = {table.shard(i).file().path.str(),
                            {},
                            episode,
                            row - episodes.starts[episode],
                            feature_name(*plan.counter)},
                  .remedy = Remedy::None});
  }
}

Episodes from_scans(const std::vector<ShardScan>& scans, const Layout& layout, const RowTable& table) {
  Episodes episodes;
  const std::vector<ShardRange> ranges = shards_by_split(layout);
  for (size_t split = 0; split < ranges.size(); ++split)
    add_scanned(scans, layout.splits[split], ranges[split], table, episodes);
  episodes.starts.push_back(table.first_row_of(scans.size()));
  return episodes;
}

std::vector<ShardScan> scan_all(const RowTable& table, const ScanPlan& plan, const ReadOptions& options) {
  std::vector<ShardScan> scans(table.shard_count());
  Progress progress("finding episodes", std::ssize(scans), "file");
  parallel_for(std::ssize(scans), options.resources.threads, [&](int64_t i) {
    scans[i] = scan_shard(table.shard(i), plan, options.index);
    progress.advance();
  });
  return scans;
}

/// If the first row is not of the declared shape, marks the column so that the scan measures every row.
void verify_declared_shape(StoredColumn& column, const RowTable& table) try {
  const Feature& feature = column.feature;
  const bool is_array =
      column.cell_type == CellType::Pixels || (feature.is_dense_numbers() && feature.shape.size() > 1);
  if (!is_array || table.first_row_of(table.shard_count()) == 0) return;
  const auto first = dense_rows(table.cell(column.path, 0, Checks::Sizes));
  column.has_open_shape = first && first->shape != feature.shape;
} catch (const Error& error) {
  // Reading the episode will report it, unless the column is left out.
  if (error.kind() != ErrorKind::Corrupt) throw;
}

void settle_shapes(std::vector<StoredColumn>& columns, const ScanPlan& plan, const std::vector<ShardScan>& scans,
                   const RowTable& table, Findings& findings) {
  for (size_t measured = 0; measured < plan.measured.size(); ++measured) {
    std::vector<std::optional<Shape>> shapes;
    for (size_t i = 0; i < scans.size(); ++i) {
      if (table.shard(i).row_count() > 0) shapes.push_back(scans[i].shapes[measured]);
    }
    if (shapes.empty() || !shapes[0] || std::ranges::count(shapes, shapes[0]) != shapes.size()) continue;
    StoredColumn& column = *std::ranges::find(columns, plan.measured[measured], &StoredColumn::path);
    const Shape declared = column.feature.shape;
    set_shape(column, *shapes[0]);
    if (!is_fixed(declared)) continue;
    findings.error("feature-shape-mismatch", {.feature = column.feature.name},
                   "it is declared with shape {}, but every row has {}, and is read so", to_string(declared),
                   to_string(*shapes[0]));
  }
}

}  // namespace

std::vector<EpisodeTable> read_episode_tables(const Layout& layout, const ReadOptions& options) {
  std::vector<EpisodeTable> tables;
  for (const SplitFiles& split : layout.splits) {
    if (!split.episode_table || !options.format.text(kEpisodeColumn).empty()) return {};
    try {
      tables.push_back(read_episode_table(*split.episode_table));
    } catch (Error& error) {
      throw error.advise("'robospool repair' does without this file, and finds the episodes from the columns.");
    }
    if (!std::ranges::equal(tables.back().features, tables.front().features, {}, &Feature::name, &Feature::name))
      return {};
  }
  return tables;
}

void hide_repeats(std::vector<StoredColumn>& columns, const EpisodeTable& table) {
  std::erase_if(columns, [&](const StoredColumn& column) {
    return std::ranges::count(table.features, column.feature.stored_name, &Feature::stored_name) > 0;
  });
}

ScanPlan plan_scan(const std::vector<StoredColumn>& columns, bool find_episodes, const ReadOptions& options) {
  std::vector<const Feature*> features;
  features.reserve(columns.size());
  for (const StoredColumn& column : columns) features.push_back(&column.feature);
  const EpisodeMarkers markers =
      find_episodes ? find_markers(features, options.format.text(kEpisodeColumn)) : EpisodeMarkers();
  ScanPlan plan;
  for (const StoredColumn& column : columns) {
    if (&column.feature == markers.episode) plan.episode = column.path;
    if (&column.feature == markers.counter) plan.counter = column.path;
    if (column.has_open_shape && !column.is_in_side_file) plan.measured.push_back(column.path);
  }
  return plan;
}

bool rows_agree(const Episodes& episodes, int64_t episode, RowRange rows, const RowTable& table) {
  if (rows.count == 0 || episodes.constant_columns.empty()) return true;
  std::vector<const StoredColumn*> columns;
  columns.reserve(episodes.constant_columns.size());
  for (const StoredColumn& column : episodes.constant_columns) columns.push_back(&column);
  const std::vector<ArrayPtr> found = table.values(columns, rows);
  const std::vector<int64_t> throughout(rows.count, 0);
  for (size_t i = 0; i < columns.size(); ++i) {
    const auto field = std::ranges::find(episodes.features, columns[i]->feature.stored_name, &Feature::stored_name);
    const bool is_id = field == episodes.features.end();
    const ArrayPtr value =
        is_id ? found[i] : slice_rows(episodes.values[field - episodes.features.begin()], episode, 1);
    if (!same_values(is_id ? found[i] : conform(found[i], field->type()), take_rows(value, throughout))) return false;
  }
  return true;
}

Episodes find_episodes(const Layout& layout, const std::vector<EpisodeTable>& stored, const RowTable& table,
                       std::vector<StoredColumn>& columns, const ReadOptions& options) {
  for (StoredColumn& column : columns) verify_declared_shape(column, table);
  std::optional<Episodes> listed = from_tables_if_true(stored, layout, table, columns, *options.findings);
  const bool is_listed = listed.has_value();
  if (is_listed) hide_repeats(columns, stored.front());
  const ScanPlan plan = plan_scan(columns, !is_listed, options);
  if (is_listed && plan.measured.empty()) return std::move(*listed);
  if (!is_listed && !plan.episode && !plan.counter) {
    throw Error(ErrorKind::Unsupported, "no column such as episode_index or frame_index tells where episodes end")
        .advise("Name the column whose value changes from one episode to the next with --episode-column.");
  }
  const std::vector<ShardScan> scans = scan_all(table, plan, options);
  settle_shapes(columns, plan, scans, table, *options.findings);
  if (is_listed) return std::move(*listed);
  Episodes episodes = from_scans(scans, layout, table);
  check_counter(scans, table, plan, episodes, *options.findings);
  return episodes;
}

}  // namespace robospool::hf
