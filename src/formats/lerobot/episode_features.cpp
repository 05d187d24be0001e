#include "formats/lerobot/episode_features.h"

#include <algorithm>

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>

#include "base/arrow_status.h"
#include "formats/lerobot/own_files.h"
#include "model/columns.h"
#include "model/conform.h"
#include "table/episode_table.h"

namespace robospool::lerobot {

EpisodeFeatures::EpisodeFeatures(const Layout& layout) {
  const Path file = layout.root / kEmptyEpisodesFile;
  const EpisodeTable empty = file.is_file() ? read_episode_table(file) : EpisodeTable();

  // Each episode's row among the table's records, then the empty episodes, then one null.
  const int64_t records = layout.records->size();
  const int64_t empties = std::ssize(empty.positions);
  std::vector<int64_t> rows;
  for (int64_t listed = 0, added = 0; listed < std::ssize(layout.episodes) || added < empties;) {
    if (added < empties && (empty.positions[added] <= size() || listed == std::ssize(layout.episodes))) {
      rows.push_back(records + added++);
      listed_.push_back(kNotListed);
    } else {
      const int64_t record = layout.episodes[listed].record;
      rows.push_back(record == kNoRecord ? records + empties : record);
      listed_.push_back(listed++);
    }
  }

  const auto add = [&](const StoredColumn& column) {
    const std::string& name = column.name;
    const ArrayPtr& of_records = column.values;
    const size_t position = std::ranges::find(empty.features, name, &Feature::name) - empty.features.begin();
    const ArrayPtr of_empties = position < empty.columns.size() ? empty.columns[position] : nullptr;
    Feature feature = feature_of_type(name, (of_records ? of_records : of_empties)->type(), Scope::Episode);
    feature.stored_name = name;
    feature.declarations["lerobot"] = {name};
    if (column.is_json) feature.declarations[kJsonDeclaration] = {name};
    if (!column.json_fields.empty())
      feature.declarations[kJsonDeclaration] = {.name = name, .detail = column.json_fields};
    if (of_records) declare_label_fields(feature, of_records);
    const TypePtr type = feature.type();
    const auto or_nulls = [&](const ArrayPtr& values, int64_t count) {
      return values ? conform(values, type) : ok(arrow::MakeArrayOfNull(type, count));
    };
    within({.file = layout.records->path().str(), .feature = name}, [&] {
      const std::vector pieces = {or_nulls(of_records, records), or_nulls(of_empties, empties), or_nulls(nullptr, 1)};
      columns_.push_back(take_rows(concatenate(pieces, type), rows));
    });
    features_.push_back(std::move(feature));
  };
  for (const StoredColumn& column : layout.records->columns()) {
    if (!is_own_episode_column(column.name)) add(column);
  }
  for (const Feature& feature : empty.features) {
    if (std::ranges::count(features_, feature.name, &Feature::name) == 0) add({feature.name});
  }
}

std::optional<size_t> EpisodeFeatures::listed_position(int64_t episode) const {
  const int64_t position = listed_.at(episode);
  return position == kNotListed ? std::nullopt : std::optional<size_t>(position);
}

ArrayPtr EpisodeFeatures::value(size_t feature, int64_t episode) const {
  return slice_rows(columns_[feature], episode, 1);
}

}  // namespace robospool::lerobot
