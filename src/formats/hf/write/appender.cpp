// Appending gives a split more shards, with exactly the Arrow schema of the dataset's first, and then replaces the
// files that list or count them: state.json and dataset_dict.json, or the card. A split's table of episodes grows too,
// and a dataset that had none gets one for each split, since only that holds episode features and episodes without
// steps.

#include <algorithm>

#include <arrow/array/util.h>

#include "base/arrow_status.h"
#include "formats/hf/class_labels.h"
#include "formats/hf/write/appended_card.h"
#include "formats/hf/write/numbering.h"
#include "formats/hf/write/split_metadata.h"
#include "formats/hf/write/writer.h"
#include "model/columns.h"

namespace robospool::hf {
namespace {

constexpr const char* kConvertFirst = "Convert it first, and append to the result.";

Layout appendable_layout(const Path& root) {
  Findings findings;
  Layout layout = find_layout(root, findings);
  for (const Finding& finding : findings.all()) {
    if (finding.severity != Severity::Error) continue;
    throw Error(ErrorKind::Corrupt, "{}", finding.message).at(finding.place).advise("Run robospool repair first.");
  }
  if (layout.version == "builder_cache") {
    if (layout.splits.size() != 1 || layout.splits.front().name != "train") {
      throw Error(ErrorKind::Unsupported, "a builder cache can take more rows only if its one split is 'train'")
          .advise(kConvertFirst);
    }
    // With a state.json it is a saved split, and the library's cache still finds the files that it made.
    layout.splits.front().folder = root;
  }
  if ((layout.media_root / "meta_data").is_folder()) {
    throw Error(ErrorKind::Unsupported, "it is an early LeRobot dataset, whose meta_data/ would no longer be true")
        .advise(kConvertFirst);
  }
  if (layout.splits.front().folder == root && (root.parent() / kDictFile).is_file()) {
    throw Error(ErrorKind::Usage, "it is one split of a dataset")
        .advise(fmt::format("Append to {}.", root.parent().str()));
  }
  return layout;
}

TablePlan plan_for(const WriteSpec& spec, const Layout& layout) {
  const auto first = std::ranges::find_if(layout.splits, [](const SplitFiles& split) { return !split.shards.empty(); });
  const Json& features = member(layout.info, "features");
  SchemaPtr schema =
      first == layout.splits.end() ? schema_of_features(features) : read_shard_schema(first->shards[0].entry);
  const std::vector<StoredColumn> columns = with_classes_of_card(stored_columns({&schema, 1}, features), layout.info);
  for (const StoredColumn& column : columns) {
    if (column.path.front().starts_with("episode_data_")) {
      throw Error(ErrorKind::Unsupported, "early LeRobot kept row numbers here, which would be wrong for the new rows")
          .at({.feature = column.feature.name})
          .advise("Convert it with --drop 'episode_data_*', and append to the result.");
    }
    if (column.cell_type != CellType::VideoFrames) continue;
    throw Error(ErrorKind::Unsupported, "its pictures are in videos beside the rows, which this format does not write")
        .at({.feature = column.feature.name})
        .advise(kConvertFirst);
  }
  return plan_appended_table(spec.info, spec.existing->info(), std::move(schema), columns);
}

/// A table for each split: the stored one, or one made from the episodes as they were found.
std::vector<EpisodeTable> existing_tables(const Dataset& existing, const Layout& layout) {
  const auto is_read = [&](const Feature& stored) {
    return existing.schema().find(stored.name, Scope::Episode).has_value();
  };
  std::vector<EpisodeTable> tables;
  int64_t episode = 0;
  for (size_t i = 0; i < layout.splits.size(); ++i) {
    EpisodeTable found;
    for (int64_t position = 0; position < existing.info().splits.at(i).episodes; ++position) {
      found.positions.push_back(position);
      found.lengths.push_back(existing.length(episode++));
    }
    for (const ShardFile& shard : layout.splits[i].shards) {
      if (shard.rows) found.file_rows.push_back(*shard.rows);
    }
    const std::optional<Path>& file = layout.splits[i].episode_table;
    tables.push_back(file ? read_episode_table(*file) : found);
    if (tables.back().lengths == found.lengths && std::ranges::all_of(tables.back().features, is_read)) continue;
    throw Error(ErrorKind::Corrupt, "the rows were changed after this table of episodes was written")
        .at({.file = file->str()})
        .advise(kConvertFirst);
  }
  return tables;
}

/// With a column for each of the plan's episode features, in its order: nulls where `table` has none.
EpisodeTable with_planned_features(const EpisodeTable& table, const TablePlan& plan) {
  EpisodeTable result{table.positions, table.lengths};
  for (const Placement& placement : plan.placements) {
    if (placement.feature.scope != Scope::Episode) continue;
    const auto stored = std::ranges::find(table.features, placement.stored_name, &Feature::name);
    result.columns.push_back(
        stored != table.features.end()
            ? table.columns[stored - table.features.begin()]
            : pack(placement, ok(arrow::MakeArrayOfNull(placement.feature.type(), std::ssize(table.lengths)))));
  }
  return result;
}

/// The staging folder, addressed by the paths that its files will have in the dataset.
class Staging {
 public:
  Staging(Path root, LocalPath folder) : root_(std::move(root)), folder_(std::move(folder)) {}

  LocalPath place_of(const Path& path) const { return path == root_ ? folder_ : folder_ / path.relative_to(root_); }

  /// Where to write a file of metadata, which may be there already. The last one is published last.
  LocalPath metadata(const Path& file) {
    result.last_entry = file.relative_to(root_);
    if (file.is_file()) result.replaced.push_back(result.last_entry);
    return place_of(file);
  }

  StagedDataset result;

 private:
  const Path root_;
  const LocalPath folder_;
};

class Appender final : public Writer {
 public:
  explicit Appender(const WriteSpec& spec)
      : info_(spec.info),
        existing_(spec.existing),
        findings_(spec.findings ? spec.findings : std::make_shared<Findings>()),
        root_(existing_->info().root),
        layout_(appendable_layout(root_)),
        container_(layout_.version == "hub_parquet" ? Container::Parquet : Container::ArrowStream),
        plan_(plan_for(spec, layout_)),
        tables_(existing_tables(*existing_, layout_)),
        numbering_(*existing_, plan_, *findings_) {
    if (container_ == Container::Parquet) card_.emplace(root_);
    for (const Split& split : info_.splits) {
      if (!old_split(split.name)) require_room_for(split);
      if (card_) card_->require_outside_other_configs(shard_path(split.name, 0, 1));
    }
  }

  std::unique_ptr<PartWriter> begin_part(const Part& part, const LocalPath& folder) const override {
    const auto old = old_split(info_.splits[part.split].name);
    const int64_t before = old ? std::ssize(tables_[*old].lengths) : 0;
    return make_part_writer(plan_, container_, before + position_in_split(part, info_), folder);
  }

  StagedDataset finish(std::span<const Receipt> receipts, const LocalPath& folder,
                       const Resources& /*resources*/) const override {
    Staging staging(root_, folder);
    stage_side_files(staging);
    for (size_t old = 0; old < tables_.size(); ++old) {
      const SplitFiles& split = layout_.splits[old];
      const bool gets_episodes = std::ranges::count(info_.splits, split.name, &Split::name) > 0;
      if (!gets_episodes && (!split.episode_table || has_new_fields())) {
        stage_table(split.name, joined_tables(plan_, {}), staging);
      }
    }
    Numbering numbering = numbering_;
    std::vector<AddedShards> added;
    for (size_t split = 0; split < info_.splits.size(); ++split) {
      const std::string& name = info_.splits[split].name;
      const SplitParts parts = parts_of_split(receipts, split, plan_);
      if (card_ && parts.with_rows.empty() && !old_split(name)) refuse_empty_split(name);
      stage_table(name, parts.episodes, staging);
      added.push_back(stage_shards(name, parts, numbering, staging));
      if (!card_) stage_saved_split(added.back(), parts, staging);
    }
    if (card_) {
      write_file(staging.metadata(root_ / kCardFile), card_->text(layout_, added));
    } else {
      stage_list_of_splits(staging);
    }
    return std::move(staging.result);
  }

 private:
  std::optional<size_t> old_split(const std::string& name) const {
    const auto found = std::ranges::find(layout_.splits, name, &SplitFiles::name);
    return found == layout_.splits.end() ? std::nullopt : std::optional<size_t>(found - layout_.splits.begin());
  }

  void require_room_for(const Split& split) const {
    require_new_split(split, container_);
    if (layout_.splits.front().folder == root_) {
      throw Error(ErrorKind::Unsupported, "it was saved as a single split, so it cannot get a split '{}'", split.name)
          .advise("Add the episodes to it with --merge-splits, or convert it first and append to the result.");
    }
    if (!card_ && !(root_ / split.name).list().empty()) {
      throw Error(ErrorKind::Usage, "the new split needs this folder, which is not part of the dataset")
          .at({.file = (root_ / split.name).str()})
          .advise("Move it away.");
    }
  }

  /// Where a split's new shards go.
  Path folder_of(const std::string& split) const {
    const auto old = old_split(split);
    if (!old) return card_ ? card_->base() / "data" : root_ / split;
    return card_ ? layout_.splits[*old].shards.back().entry.path.parent() : *layout_.splits[*old].folder;
  }

  /// For the one at `position` among `count` new shards.
  Path shard_path(const std::string& split, size_t position, size_t count) const {
    const auto old = old_split(split);
    const size_t before = old ? layout_.splits[*old].shards.size() : 0;
    return folder_of(split) / fmt::format("{}-{:05}-of-{:05}{}.{}", card_ ? split : "data", before + position,
                                          before + count, old ? kAppendedMark : "", card_ ? "parquet" : "arrow");
  }

  bool is_new_field(const Feature& feature) const {
    return feature.scope == Scope::Episode && !existing_->schema().find(feature.name, Scope::Episode);
  }

  bool has_new_fields() const {
    return std::ranges::any_of(info_.schema.features, [&](const Feature& feature) { return is_new_field(feature); });
  }

  void stage_table(const std::string& split, const EpisodeTable& added, Staging& staging) const {
    const auto old = old_split(split);
    const EpisodeTable before = old ? tables_[*old] : EpisodeTable();
    EpisodeTable all = joined_tables(plan_, {with_planned_features(before, plan_), added});
    if (!old || before.file_rows.size() == layout_.splits[*old].shards.size()) {
      all.file_rows = before.file_rows;
      all.file_rows.insert(all.file_rows.end(), added.file_rows.begin(), added.file_rows.end());
    }
    const Path file = card_ ? root_ / hub_episode_table(split) : folder_of(split) / kEpisodeTableFile;
    write_episode_table(staging.metadata(file), all);
  }

  AddedShards stage_shards(const std::string& split, const SplitParts& parts, Numbering& numbering,
                           Staging& staging) const {
    AddedShards added{split, {}, parts.rows, parts.bytes};
    for (const Receipt* part : parts.with_rows) {
      added.files.push_back(shard_path(split, added.files.size(), parts.with_rows.size()));
      const LocalPath shard = staging.place_of(added.files.back());
      if (numbering.is_needed()) {
        numbering.copy_renumbered(*part, split, container_, shard);
      } else {
        staging.result.moves.push_back({part->folder / kPartRows, shard});
      }
    }
    return added;
  }

  void stage_saved_split(const AddedShards& added, const SplitParts& parts, Staging& staging) const {
    const Path folder = folder_of(added.split);
    const bool is_new = !old_split(added.split);
    if (is_new) {
      Json described = layout_.info.is_object() ? layout_.info : Json::object();
      described.erase("splits");
      write_json(staging.metadata(folder / kInfoFile), described);
    }
    const Json state = (folder / kStateFile).is_file() ? read_json(folder / kStateFile) : Json();
    std::vector<std::string> names;
    if (!is_new && state.is_null()) {
      for (const ShardFile& shard : layout_.splits.front().shards) names.push_back(shard.entry.path.name());
    }
    std::ranges::transform(added.files, std::back_inserter(names), &Path::name);
    write_state(state, std::move(names), parts, plan_, staging.metadata(folder / kStateFile).parent_path());
  }

  void stage_list_of_splits(Staging& staging) const {
    if (!(root_ / kDictFile).is_file()) return;
    Json dict = read_json(root_ / kDictFile);
    for (const Split& split : info_.splits) {
      if (!old_split(split.name)) dict["splits"].push_back(split.name);
    }
    if (dict["splits"].size() > layout_.splits.size()) write_file(staging.metadata(root_ / kDictFile), dump_json(dict));
  }

  /// They change only with the episode features or the tables of texts. A dataset without one gets one only then.
  void stage_side_files(Staging& staging) const {
    DatasetInfo described = existing_->info();
    const bool has_new_texts = info_.tasks != described.tasks || info_.label_tables != described.label_tables;
    const bool has_changed = has_new_fields() || (!layout_.side_file.is_null() && has_new_texts);
    described.tasks = info_.tasks;
    described.label_tables = info_.label_tables;
    if (described.fps_is_inferred) described.fps.reset();
    std::vector<Placement> placements;
    for (const Feature& feature : described.schema.features) {
      const auto planned = std::ranges::find(plan_.placements, feature.stored_name, &Placement::stored_name);
      if (planned != plan_.placements.end()) placements.push_back({feature, feature.stored_name, planned->packing});
    }
    std::ranges::copy_if(plan_.placements, std::back_inserter(placements),
                         [&](const Placement& placement) { return is_new_field(placement.feature); });
    if (has_changed) write_json(staging.metadata(root_ / kSideFileName), make_side_file(described, placements));
    if (card_ || (layout_.side_file.is_null() && !has_changed)) return;

    std::vector<Path> folders;
    for (const SplitFiles& split : layout_.splits) {
      if (has_changed && split.folder != root_) folders.push_back(*split.folder);
    }
    for (const Split& split : info_.splits) {
      if (!old_split(split.name)) folders.push_back(root_ / split.name);
    }
    for (const Path& folder : folders) {
      write_json(staging.metadata(folder / kSideFileName), split_side_file(described, placements));
    }
  }

  const DatasetInfo info_;
  const DatasetPtr existing_;
  const std::shared_ptr<Findings> findings_;
  const Path root_;
  const Layout layout_;
  const Container container_;
  const TablePlan plan_;
  const std::vector<EpisodeTable> tables_;
  /// As the existing episodes leave it. Each finish() goes on from a copy.
  const Numbering numbering_;
  /// Only for a Hub repository.
  std::optional<AppendedCard> card_;
};

}  // namespace

std::unique_ptr<Writer> make_appender(const WriteSpec& spec) {
  return within({.file = spec.existing->info().root.str()}, [&] { return std::make_unique<Appender>(spec); });
}

}  // namespace robospool::hf
