// Opening goes in four steps: layout.h names each split's files, open_table.h indexes them as one run of rows,
// stored_columns.h makes features of the columns, and episodes.h divides the rows. describe() stops as early as it can.

#include "formats/hf/reader.h"

#include <algorithm>
#include <numeric>

#include "base/limits.h"
#include "base/text.h"
#include "formats/hf/cameras.h"
#include "formats/hf/class_labels.h"
#include "formats/hf/dataset_card.h"
#include "formats/hf/episodes.h"
#include "formats/hf/rate.h"
#include "model/columns.h"
#include "model/feature_roles.h"

namespace robospool::hf {
namespace {

constexpr int64_t kProbedEpisodes = 8;
constexpr int64_t kProbedSteps = 200;
/// Up to this size, local data is scanned just to describe it.
constexpr int64_t kSmallBytes = 256 << 20;

std::vector<ShardFile> all_shards(const Layout& layout) {
  std::vector<ShardFile> shards;
  for (const SplitFiles& split : layout.splits) shards.insert(shards.end(), split.shards.begin(), split.shards.end());
  return shards;
}

std::optional<int64_t> byte_size(const Layout& layout) {
  int64_t total = 0;
  for (const SplitFiles& split : layout.splits) {
    if (std::ranges::all_of(split.shards, &ShardFile::is_present)) {
      for (const ShardFile& shard : split.shards) total += shard.entry.size;
    } else if (!split.bytes || __builtin_add_overflow(total, *split.bytes, &total)) {
      return std::nullopt;
    }
  }
  return total;
}

/// Early LeRobot datasets keep it beside the split's folder.
std::optional<double> declared_rate(const Layout& layout) {
  const Path file = layout.media_root / "meta_data/info.json";
  if (!file.is_file()) return std::nullopt;
  const auto rate = within({.file = file.str()}, [&] { return number_member(read_json(file), "fps"); });
  return rate > 0 && rate <= limits::kFps ? rate : std::nullopt;
}

const StoredColumn* find_times(const std::vector<StoredColumn>& columns) {
  const auto found =
      std::ranges::find_if(columns, [](const StoredColumn& column) { return role_of(column.feature) == Role::Time; });
  return found == columns.end() ? nullptr : &*found;
}

DatasetInfo info_of(const Path& root, const Layout& layout, const std::vector<StoredColumn>& columns,
                    const std::vector<Feature>& episode_features) {
  DatasetInfo info{kFormat, layout.version, std::string(layout.version.ends_with("parquet") ? kHubTarget : kDiskTarget),
                   root};
  info.name = text_member(layout.info, "dataset_name", layout.media_root.name());
  info.description = text_member(layout.info, "description");
  info.credits = {.license = text_member(layout.info, "license"),
                  .citation = text_member(layout.info, "citation"),
                  .homepage = text_member(layout.info, "homepage")};
  info.fps = declared_rate(layout);
  info.bytes = byte_size(layout);
  info.side_file = layout.side_file;
  for (const StoredColumn& column : columns) {
    info.schema.features.push_back(column.feature);
    if (!column.class_names.empty()) info.label_tables[column.feature.label_table] = column.class_names;
  }
  info.schema.features.insert(info.schema.features.end(), episode_features.begin(), episode_features.end());
  info.schema.task = guess_task_feature(info.schema.features);
  for (const SplitFiles& split : layout.splits)
    info.splits.push_back({split.name, {}, split.rows, split.shards.size()});

  info.declarations[kFormat]["untimed"] = find_times(columns) == nullptr;
  return info;
}

std::vector<StoredColumn> columns_of(const RowTable& table, const Layout& layout) {
  std::vector<SchemaPtr> schemas;
  schemas.reserve(table.shard_count());
  for (size_t i = 0; i < table.shard_count(); ++i) schemas.push_back(table.shard(i).schema());
  const Json& features = member(layout.info, "features");
  std::vector<StoredColumn> columns = schemas.empty() ? declared_columns(features) : stored_columns(schemas, features);
  return with_side_file(with_classes_of_card(std::move(columns), layout.info), layout.side_file);
}

void count_rows(DatasetInfo& info, const RowTable& table, Findings& findings) {
  size_t first = 0;
  for (Split& split : info.splits) {
    const size_t end = first + split.shards.value();
    const int64_t rows = table.first_row_of(end) - table.first_row_of(first);
    bool has_loss = false;
    for (size_t i = first; i < end; ++i) has_loss |= table.loss(i).has_value();
    if (split.steps.value_or(rows) != rows && !has_loss) {
      findings.error("info-totals-mismatch", {info.root.str()}, "split '{}' has {}, but {} are declared", split.name,
                     counted(rows, "row"), format_count(*split.steps));
    }
    split.steps = rows;
    first = end;
  }
}

class TableDataset final : public Dataset {
 public:
  TableDataset(const Path& root, const Layout& layout, const std::vector<EpisodeTable>& stored,
               std::shared_ptr<const RowTable> table, const ReadOptions& options)
      : media_root_(layout.media_root),
        table_(std::move(table)),
        columns_(columns_of(*table_, layout)),
        episodes_(find_episodes(layout, stored, *table_, columns_, options)) {
    const std::vector<RowRange> probes = spread_episodes();
    std::vector<int64_t> first_rows;
    first_rows.reserve(probes.size());
    for (const RowRange& rows : probes) first_rows.push_back(rows.first);
    for (StoredColumn& column : columns_) probe_pictures(column, *table_, first_rows, media_root_, *options.findings);
    info_ = info_of(root, layout, columns_, episodes_.features);
    count_rows(info_, *table_, *options.findings);
    for (size_t i = 0; i < info_.splits.size(); ++i) info_.splits[i].episodes = episodes_.count_by_split[i];
    info_.fps_is_inferred = !info_.fps;
    if (!info_.fps) info_.fps = measure_rate(probes);
    if (!stored.empty() && !episodes_.is_from_tables) trust_rows_over_side_file();
  }

  Episode read(int64_t number, const ReadRequest& request) const override {
    return read_span(number, {0, episodes_.rows(number).count}, request);
  }

  Episode read_span(int64_t number, const StepRange& steps, const ReadRequest& request) const override {
    const RowRange whole = episodes_.rows(number);
    const int64_t first = std::clamp<int64_t>(steps.first, 0, whole.count);
    const RowRange rows{whole.first + first, std::clamp(steps.end(), first, whole.count) - first};
    Episode episode{rows.count, std::vector<Column>(schema().features.size())};
    within({.episode = number}, [&] {
      if (const auto loss = episodes_.losses.find(number); loss != episodes_.losses.end()) throw Error(loss->second);
      limits::check(whole.count, limits::kEpisodeSteps, "the episode's length");
      if (request.access == Access::Whole && !rows_agree(episodes_, number, rows, *table_)) {
        throw Error(ErrorKind::Corrupt, "its rows were sorted or edited after the table of episodes was written")
            .at({.file = info_.root.str()})
            .classify("hf-episode-table-unusable")
            .advise("Add --episode-column episode_index to go by the rows alone.");
      }
      std::vector<const StoredColumn*> wanted;
      for (size_t i = 0; i < episode.columns.size(); ++i) {
        if (!request.wants(i)) continue;
        if (i >= columns_.size()) {
          episode.columns[i].values = slice_rows(episodes_.values[i - columns_.size()], number, 1);
        } else if (columns_[i].feature.camera) {
          episode.columns[i].clip = clip(columns_[i], number, request.access).slice(first, rows.count);
        } else if (columns_[i].has_contrary_classes) {
          throw Error(ErrorKind::Unsupported, "the dataset's files give its classes different names or numbers")
              .at({.file = info_.root.str(), .feature = columns_[i].feature.name})
              .advise("Name the files as separate sources, which renumbers them, or leave it out with --drop.");
        } else {
          wanted.push_back(&columns_[i]);
        }
      }
      const std::vector<ArrayPtr> values = table_->values(wanted, rows, request.access);
      for (size_t i = 0; i < wanted.size(); ++i) episode.columns[wanted[i] - columns_.data()].values = values[i];
    });
    return episode;
  }

  Extent extent(int64_t episode) const override {
    const RowRange rows = episodes_.rows(episode);
    return {rows.count, table_->byte_size(rows)};
  }

 private:
  /// Once another tool has changed the rows, the counters and times that we made up may hold something of their own.
  void trust_rows_over_side_file() {
    if (!member(info_.side_file, "features").is_array()) return;
    for (Json& feature : info_.side_file["features"]) {
      if (member(feature, "added_for") == kFormat) feature.erase("added_for");
    }
    if (info_.fps) info_.side_file.erase("fps");
  }

  Clip clip(const StoredColumn& column, int64_t episode, Access access) const {
    const RowRange rows = episodes_.rows(episode);
    Place place{.episode = episode, .feature = column.feature.name};
    if (rows.count > 0) place.file = table_->shard_with(rows.first).file().path.str();
    return within(place, [&] { return read_clip(column, table_, rows, media_root_, access); }).found_at(place);
  }

  /// The first steps of a few episodes that have any.
  std::vector<RowRange> spread_episodes() const {
    std::vector<RowRange> probes;
    const int64_t count = std::min(episodes_.size(), kProbedEpisodes);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = episodes_.starts[i * (episodes_.size() - 1) / std::max<int64_t>(count - 1, 1)];
      const auto next = std::ranges::upper_bound(episodes_.starts, row);
      if (next != episodes_.starts.end()) probes.push_back({row, std::min(*next - row, kProbedSteps)});
    }
    return probes;
  }

  std::optional<double> measure_rate(const std::vector<RowRange>& probes) const try {
    const StoredColumn* column = find_times(columns_);
    if (column == nullptr) return std::nullopt;
    if (!is_float(column->feature.dtype) || !column->feature.is_dense_numbers() ||
        value_count(column->feature.shape) != 1) {
      return std::nullopt;
    }
    std::vector<std::vector<double>> times;
    times.reserve(probes.size());
    for (const RowRange& rows : probes) times.push_back(numbers_as_doubles(table_->values({&column, 1}, rows)[0]));
    return rate_of(times);
  } catch (const Error& error) {
    // Reading the episode will report it, unless the column is left out.
    if (error.kind() != ErrorKind::Corrupt) throw;
    return std::nullopt;
  }

  const Path media_root_;
  const std::shared_ptr<const RowTable> table_;
  /// They are the schema's first features; the episodes' own follow.
  std::vector<StoredColumn> columns_;
  const Episodes episodes_;
};

/// From the first file that can be read, else from the metadata.
std::vector<StoredColumn> columns_without_rows(const Layout& layout, Findings& findings) {
  const Json& declared = member(layout.info, "features");
  const Json& on_card = member(layout.info, "card_features");
  const std::vector<ShardFile> files = all_shards(layout);
  if (const auto file = std::ranges::find_if(files, &ShardFile::is_present); file != files.end()) {
    try {
      return stored_columns(std::array{read_shard_schema(file->entry)}, declared);
    } catch (const Error& error) {
      if (!is_damage(error) || (declared.is_null() && on_card.is_null())) throw;
      findings.add(error);
    }
  }
  return declared_columns(declared.is_null() ? features_of_card(on_card) : declared);
}

}  // namespace

DatasetInfo describe(const Path& root, const ReadOptions& options) {
  return within({.file = root.str()}, [&] {
    const Layout layout = find_layout(root, *options.findings);
    std::vector<StoredColumn> columns = with_side_file(
        with_classes_of_card(columns_without_rows(layout, *options.findings), layout.info), layout.side_file);
    const std::vector<EpisodeTable> stored = read_episode_tables(layout, options);
    if (!stored.empty()) hide_repeats(columns, stored.front());
    const ScanPlan plan = plan_scan(columns, stored.empty(), options);

    const std::vector<ShardFile> files = all_shards(layout);
    const auto is_indexed = [&](const ShardFile& file) {
      return options.index.find(file.entry, plan.index_kind()).has_value();
    };
    const bool is_whole = std::ranges::all_of(files, &ShardFile::is_present);
    const bool is_quick =
        is_whole && root.is_local() && (byte_size(layout) < kSmallBytes || std::ranges::all_of(files, is_indexed));
    DatasetInfo info =
        info_of(root, layout, columns, stored.empty() ? std::vector<Feature>() : stored.front().features);
    for (size_t i = 0; i < stored.size(); ++i) {
      info.splits[i].episodes = stored[i].lengths.size();
      info.splits[i].steps = std::reduce(stored[i].lengths.begin(), stored[i].lengths.end());
    }
    try {
      const bool has_footers = is_whole && root.is_local() && info.target == kHubTarget;
      if (!is_quick && (!has_footers || info.steps())) return info;
      const auto table = open_table(layout, stored, options, OnLoss::Stop);
      if (is_quick && (plan.episode || plan.counter || !stored.empty())) {
        return dataset_of(root, layout, stored, table, options)->info();
      }
      count_rows(info, *table, *options.findings);
    } catch (const Error& error) {
      if (!is_damage(error)) throw;
      options.findings->add(error);
    }
    return info;
  });
}

DatasetPtr open(const Path& root, const ReadOptions& options) {
  return within({.file = root.str()}, [&] {
    const Layout layout = find_layout(root, *options.findings);
    const std::vector<EpisodeTable> stored = read_episode_tables(layout, options);
    return dataset_of(root, layout, stored, open_table(layout, stored, options, OnLoss::Stop), options);
  });
}

DatasetPtr dataset_of(const Path& root, const Layout& layout, const std::vector<EpisodeTable>& stored,
                      std::shared_ptr<const RowTable> table, const ReadOptions& options) {
  return std::make_shared<const TableDataset>(root, layout, stored, std::move(table), options);
}

}  // namespace robospool::hf
