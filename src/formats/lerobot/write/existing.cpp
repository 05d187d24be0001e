#include "formats/lerobot/write/existing.h"

#include <algorithm>

#include <arrow/type.h>

#include "formats/lerobot/own_files.h"
#include "formats/lerobot/split_folders.h"
#include "formats/lerobot/stored_statistics.h"
#include "formats/lerobot/write/extending.h"
#include "model/side_file.h"

namespace robospool::lerobot::write {
namespace {

Error needs_repair(const Path& file, std::string_view cause) {
  return Error(ErrorKind::Corrupt, "nothing can be appended, since {}", cause)
      .at({.file = file.str()})
      .advise("'robospool repair' writes a sound copy, to which episodes can be appended.");
}

Layout read_layout_quietly(const Path& folder) {
  Findings ignored;  // Opening the dataset has reported them.
  return read_layout(folder, ignored);
}

void require_sound_numbering(const Layout& layout, int64_t steps) {
  const int64_t episodes = std::ssize(layout.episodes);
  for (int64_t i = 0; i < episodes; ++i) {
    if (layout.episodes[i].number == i) continue;
    throw needs_repair(layout.records->path(), "its episodes are not numbered from 0 in order");
  }
  if (layout.info.total_episodes > episodes) {
    throw needs_repair(layout.records->path(), "the episode table lacks episodes that info.json counts");
  }
  const std::vector<double> ends = layout.records->numbers("dataset_to_index");
  if (!ends.empty() && std::ranges::max(ends) > static_cast<double>(steps)) {
    throw needs_repair(layout.records->path(), "its rows are not numbered from 0 in order");
  }
  for (const auto& [camera, videos] : layout.videos) {
    for (const char* column : {"chunk_index", "file_index", "from_timestamp"}) {
      if (!layout.info.is_v3() || episodes == 0) continue;
      if (!layout.records->numbers(fmt::format("videos/{}/{}", camera, column)).empty()) continue;
      throw needs_repair(layout.records->path(), "its episode table does not say where the videos are");
    }
  }
  if (episodes == 0 || std::ranges::count(layout.fields, "task_index", &Field::key) == 0) return;
  const bool is_in_place = layout.tasks.file == layout.root / (layout.info.is_v3() ? kTaskTableFile : kTaskLinesFile);
  const bool has_gaps = layout.info.is_v3() && std::ranges::count(layout.tasks.known, false) > 0;
  if (!is_in_place || has_gaps || layout.tasks.texts.empty()) {
    throw needs_repair(layout.tasks.file, "its task table is incomplete");
  }
}

Shape shape_of_lists(const Json& nested) {
  Shape shape;
  for (const Json* level = &nested; level->is_array() && !level->empty(); level = &level->front()) {
    shape.push_back(std::ssize(*level));
  }
  return shape;
}

}  // namespace

ExistingFolder::ExistingFolder(const Path& folder, std::string split_name)
    : split(std::move(split_name)), layout(read_layout_quietly(folder)), side_file(read_side_file(folder / "meta")) {
  for (const EpisodeEntry& entry : layout.episodes) steps += entry.length;
  require_sound_numbering(layout, steps);
  if (layout.data_files.size() > 0) data_schema = schema_to_extend(ParquetFile(layout.data_files.path(0)));
  if (layout.info.is_v3()) episode_files = list_files(folder / kEpisodesFolder, ".parquet");
  for (const Path& file : episode_files) {
    const auto schema = schema_to_extend(ParquetFile(file));
    episode_schema = episode_schema ? with_columns_of(episode_schema, schema->fields()) : schema;
  }
}

const Field* ExistingFolder::field(const std::string& key) const {
  const auto found = std::ranges::find(layout.fields, key, &Field::key);
  return found == layout.fields.end() ? nullptr : &*found;
}

bool ExistingFolder::has_episode_column(const std::string& key) const {
  return std::ranges::count(layout.records->columns(), key, &StoredColumn::name) > 0;
}

bool ExistingFolder::is_packed_as_json(const std::string& key, Scope scope) const {
  if (const Field* stored = field(key);
      scope == Scope::Step && stored != nullptr && !stored->feature.is_scalar_text()) {
    return false;
  }
  return std::ranges::any_of(member(side_file, "features"), [&](const Json& entry) {
    return member(entry, "stored_name") == key && flag_member(entry, "per_episode") == (scope == Scope::Episode) &&
           member(entry, "packing") == "json";
  });
}

Shape ExistingFolder::statistics_shape(const Field& field) const {
  if (layout.episodes.empty()) return {};
  const Json mean = member(layout.records->statistics(0, field.key, /*complete=*/false), "mean");
  const int64_t count = std::ssize(flat_numbers(mean));
  const Feature& feature = field.feature;
  const bool is_by_value = !feature.camera && is_fixed(feature.shape) && count == value_count(feature.shape);
  if (count != dimensions_of(feature.shape) && !is_by_value) return {};
  if (!layout.info.is_v3()) return shape_of_lists(mean);
  // The table's values come flat, so their nesting is taken from the column's type.
  const auto column = episode_schema->GetFieldByName(fmt::format("stats/{}/mean", field.key));
  const size_t rank = column ? describe_type(column->type()).shape.size() : 0;
  if (is_by_value && rank == feature.shape.size()) return feature.shape;
  Shape shape(rank, 1);
  if (rank > 0) shape.front() = count;
  return shape;
}

ExistingDataset::ExistingDataset(const Path& dataset_root, const std::vector<Split>& splits)
    : root(dataset_root), split_folders(lerobot::split_folders(root)) {
  for (const std::string& name : split_folders) {
    if (std::ranges::count(splits, name, &Split::name) > 0) folders.emplace_back(root / name, name);
  }
  if (!split_folders.empty()) {
    if (folders.empty()) folders.emplace_back(root / split_folders.front(), split_folders.front());
    return;
  }
  // Splits within one folder are ranges of episodes, and only the last can grow.
  ExistingFolder& only = folders.emplace_back(root, "");
  Findings ignored;
  only.split = splits_of(only.layout.info, std::ssize(only.layout.episodes), ignored).back().name;
  for (const Split& split : splits) {
    if (split.name == only.split || split.episodes == 0) continue;
    throw Error(ErrorKind::Unsupported, "episodes of the split '{}' cannot follow those of '{}' in one LeRobot folder",
                split.name, only.split)
        .at({.file = root.str()})
        .advise("Choose one split with --split, join them with --merge-splits, or merge into a new dataset.");
  }
}

const ExistingFolder* ExistingDataset::folder_of(const std::string& split) const {
  const auto found = std::ranges::find(folders, split, &ExistingFolder::split);
  return found == folders.end() ? nullptr : &*found;
}

}  // namespace robospool::lerobot::write
