#include "formats/lerobot/companions/keyed_table.h"

#include <algorithm>
#include <array>
#include <numeric>

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "base/arrow_status.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/lerobot/companions/text_table.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/customary_names.h"
#include "model/feature_roles.h"

namespace robospool::lerobot {
namespace {

constexpr const char* kStepKey = "frame_index";
constexpr auto kEpisodeKeys =
    std::to_array<std::string_view>({"episode_index", "episode_idx", "episode_id", "episode", "ep_idx"});
constexpr int64_t kKeysAtOnce = 1 << 20;
constexpr int64_t kLargestTextTable = int64_t{256} << 20;

std::vector<std::string> texts_in(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& text : as_array(list, "columns")) texts.push_back(as_text(text, "a column"));
  return texts;
}

/// Spares parsing a large file that is about something else.
bool starts_like_keyed_table(const Path& path) {
  const File file(path, /*may_be_empty=*/true);
  const Bytes start = file.read(0, std::min<int64_t>(file.size(), 1 << 16));
  const std::string text = plain_key(view_of(start));
  const auto is_there = [&](std::string_view key) { return text.find(key) != std::string::npos; };
  const size_t first_key = text.find('"') + 1;
  const bool starts_with_number = path.name().ends_with(".json") && text.find_first_of("0123456789") == first_key;
  return file.size() <= kLargestTextTable && (starts_with_number || std::ranges::any_of(kEpisodeKeys, is_there));
}

/// pandas and `datasets` describe the rows and columns that the file had.
Json own_footer(const arrow::Schema& schema) {
  Json footer = Json::object();
  if (!schema.metadata()) return footer;
  for (const auto& [key, value] : schema.metadata()->sorted_pairs()) {
    if (key != "pandas" && key != "huggingface" && !key.starts_with("ARROW:")) footer[key] = value;
  }
  return footer;
}

/// "scores.sarm" for scores/sarm.parquet, and "labels" for meta/labels.jsonl.
std::string table_name(std::string_view file) {
  if (file.starts_with("meta/")) file.remove_prefix(5);
  return dotted_name(file.substr(0, file.rfind('.')));
}

ArrayPtr nulls(const TypePtr& type, int64_t count) { return ok(arrow::MakeArrayOfNull(type, count)); }

}  // namespace

TableLayout TableLayout::from_json(const Json& json) {
  const std::string delimiter = text_member(json, "delimiter");
  return {.file = text_member(json, "file"),
          .columns = texts_in(member(json, "columns")),
          .episode_key = text_member(json, "episode_key"),
          .json_columns = texts_in(member(json, "json_columns")),
          .omits_nulls = flag_member(json, "omits_nulls"),
          .delimiter = delimiter.empty() ? ',' : delimiter.front(),
          .is_records = flag_member(json, "is_records"),
          .footer = as_object(member(json, "footer"), "footer"),
          .object_form = member(json, "object_form")};
}

Json TableLayout::to_json() const {
  return {{"file", file},
          {"columns", columns},
          {"episode_key", episode_key},
          {"json_columns", json_columns},
          {"omits_nulls", omits_nulls},
          {"delimiter", std::string(1, delimiter)},
          {"is_records", is_records},
          {"footer", footer},
          {"object_form", object_form}};
}

std::shared_ptr<const KeyedTable> KeyedTable::open(const Layout& dataset, const Path& file) try {
  const auto table = std::make_shared<KeyedTable>();
  table->path_ = file;
  table->layout_.file = file.relative_to(dataset.root);
  return table->load(file) && table->settle_features(dataset) ? table : nullptr;
} catch (const Error& error) {
  if (!is_about_the_data(error)) throw;
  return nullptr;
}

bool KeyedTable::load(const Path& file) {
  if (layout_.file.ends_with(".parquet")) {
    parquet_ = std::make_unique<const ParquetFile>(file);
    row_count_ = parquet_->row_count();
    layout_.columns = parquet_->schema()->field_names();
    layout_.footer = own_footer(*parquet_->schema());
    std::erase(layout_.columns, "__index_level_0__");
  } else if (is_text_table(layout_.file) && starts_like_keyed_table(file)) {
    TextTable text = read_text_table(file);
    for (Json& row : text.rows) lift_labels(row);
    columns_ = columns_of_records(text.rows, episode_column_of);
    layout_.object_form = text.object_form;
    row_count_ = std::ssize(text.rows);
    layout_.delimiter = text.delimiter;
    layout_.omits_nulls = std::ranges::any_of(text.rows, [&](const Json& row) { return row.size() < columns_.size(); });
    for (const StoredColumn& column : columns_) {
      layout_.columns.push_back(column.name);
      if (column.is_json) layout_.json_columns.push_back(column.name);
      for (const std::string& field : column.json_fields) layout_.json_columns.push_back(column.name + '/' + field);
    }
  }
  // Outside meta/ lie files of the user's own, such as an edit list, so only lerobot's key counts there.
  const auto keys = std::span(kEpisodeKeys).first(layout_.file.starts_with("meta/") ? kEpisodeKeys.size() : 1);
  const auto key = std::ranges::find_first_of(keys, layout_.columns, {}, {}, plain_key);
  if (key == keys.end()) return false;
  layout_.episode_key = *std::ranges::find(layout_.columns, *key, plain_key);
  has_steps_ = std::ranges::count(layout_.columns, kStepKey) > 0;
  // Steps under any other key would not follow an edit.
  return has_steps_ || std::ranges::none_of(layout_.columns, [](const std::string& column) {
           return std::ranges::count(kCounterNames, plain_key(column)) > 0;
         });
}

bool KeyedTable::settle_features(const Layout& dataset) {
  std::vector<std::string> values = layout_.columns;
  std::erase_if(values, [&](const std::string& column) { return is_key(column); });

  // lerobot's scores have at most one row for a step, and can be as long as the data, so their keys are not read now.
  const bool is_score = has_steps_ && parquet_ && layout_.footer.contains("lerobot.scores.format");
  bool has_one_row_each = true;
  size_t episodes_found = 0;
  for (const EpisodeEntry& entry : is_score ? std::span<const EpisodeEntry>() : dataset.episodes) {
    if (!runs()->contains(entry.number)) continue;
    ++episodes_found;
    if (!has_steps_) {
      has_one_row_each &= episode_rows(layout_.episode_key, entry.number)->length() == 1;
      continue;
    }
    std::vector<int64_t> steps = steps_of(entry);
    std::ranges::sort(steps);
    has_one_row_each &= std::ranges::adjacent_find(steps) == steps.end() &&
                        (std::ssize(steps) == entry.length || layout_.file.starts_with("scores/"));
  }
  if ((!is_score && episodes_found != runs()->size()) || !is_by_episode(dataset)) return false;

  const bool has_ranges = !has_steps_ && std::ranges::any_of(values, [&](const std::string& column) {
    return role_of_label_key(column, describe_type(type_of(column)).dtype) != Role::None &&
           could_lie_in_episode(rows_of(column, 0, row_count_));
  });
  const Scope scope = has_steps_ ? Scope::Step : Scope::Episode;
  layout_.is_records = !values.empty() && (!has_one_row_each || has_ranges);
  if (hides_labels()) return false;
  if (layout_.is_records) {
    add_feature("", read_records(nullptr, scope)->type(), scope);
  } else if (values.empty()) {
    add_feature("", column_type(DType::Bool), scope);  // Whether the table lists it.
  } else {
    for (const std::string& column : values) add_feature(column, type_of(column), scope);
  }
  return true;
}

void KeyedTable::add_feature(const std::string& column, const TypePtr& type, Scope scope) {
  const std::string name = table_name(layout_.file) + (column.empty() ? "" : "." + dotted_name(column));
  Feature& feature = features_.emplace_back(feature_of_type(name, type, scope));
  feature.stored_name = name;
  feature.is_optional = true;
  feature.refers_to_tasks = column == "task_index" && is_integer(feature.dtype) && feature.shape.empty();
  feature.declarations[kTableDeclaration] = {.name = column, .detail = layout_.to_json()};
  if (scope == Scope::Step) {
    // A score called "reward" is a judgement of its step, and is not summed as the environment's reward is.
    if (!feature.refers_to_tasks) try_declare_role(feature, {column.empty() ? Role::Event : Role::None});
  } else if (layout_.is_records) {
    std::vector<StoredColumn> fields;
    for (const std::string& name : layout_.columns) {
      if (!is_key(name)) fields.push_back({name, rows_of(name, 0, row_count_)});
    }
    declare_label_fields(feature, lists_of_records(fields, std::array{row_count_}));
  } else if (feature.dtype == DType::Other) {
    declare_label_fields(feature, rows_of(column, 0, row_count_));
  } else if (column == "length") {
    try_declare_role(feature, {Role::StepCount});
  } else if (column == "task" || column == "tasks") {
    try_declare_role(feature, {Role::FromTask});
  }
}

// Bare numbers could as well be those of tasks, so something more must say that they are episodes.
bool KeyedTable::is_by_episode(const Layout& dataset) const {
  if (layout_.object_form.is_null() || !text_member(layout_.object_form, "prefix").empty()) return true;
  const std::string name = plain_key(layout_.file);
  return name.find("episode") != std::string::npos ||
         (name.starts_with("meta/") && name.find("task") == std::string::npos &&
          flag_member(layout_.object_form, "has_records") && row_count_ == std::ssize(dataset.episodes));
}

// Whether some steps or times lie too deep for an edit to move them.
bool KeyedTable::hides_labels() const {
  const auto names_frames = [](std::string_view text) { return text.find("_frame\":") != std::string_view::npos; };
  for (const StoredColumn& column : columns_) {
    if (column.is_json && std::ranges::any_of(texts_of(column.values), names_frames)) return true;
  }
  return (layout_.is_records || has_steps_) && std::ranges::any_of(layout_.columns, [&](const std::string& column) {
           return is_list_of_labels(feature_of_type(column, type_of(column)), column);
         });
}

bool KeyedTable::is_key(const std::string& column) const {
  return column == layout_.episode_key ||
         (has_steps_ && (column == kStepKey || column == "index" || column == "timestamp"));
}

TypePtr KeyedTable::type_of(const std::string& column) const {
  return feature_of_type(column, parquet_ ? parquet_->schema()->field(parquet_->find_column(column))->type()
                                          : rows_of(column, 0, 0)->type())
      .type();
}

ArrayPtr KeyedTable::rows_of(const std::string& column, int64_t first, int64_t count) const {
  if (parquet_) return conform(parquet_->read(parquet_->find_column(column), first, count), type_of(column));
  return slice_rows(std::ranges::find(columns_, column, &StoredColumn::name)->values, first, count);
}

std::shared_ptr<const KeyedTable::RowRuns> KeyedTable::runs() const {
  return runs_.get(0, [&] {
    auto runs = std::make_shared<RowRuns>();
    for (int64_t row = 0; row < row_count_;) {
      const ArrayPtr keys = rows_of(layout_.episode_key, row, std::min(kKeysAtOnce, row_count_ - row));
      for (const int64_t episode : numbers_as_integers(conform(keys, column_type(DType::Int64)))) {
        auto& own = (*runs)[episode];
        if (own.empty() || own.back().first + own.back().second != row) own.emplace_back(row, 0);
        ++own.back().second;
        ++row;
      }
    }
    return runs;
  });
}

ArrayPtr KeyedTable::episode_rows(const std::string& column, int64_t episode) const {
  const auto all = runs();
  std::vector<ArrayPtr> pieces;
  if (const auto found = all->find(episode); found != all->end()) {
    for (const auto& [first, count] : found->second) pieces.push_back(rows_of(column, first, count));
  }
  return concatenate(pieces, type_of(column));
}

std::vector<int64_t> KeyedTable::steps_of(const EpisodeEntry& entry) const {
  std::vector<int64_t> steps =
      numbers_as_integers(conform(episode_rows(kStepKey, entry.number), column_type(DType::Int64)));
  for (const int64_t step : steps) {
    if (step >= 0 && step < entry.length) continue;
    throw Error(ErrorKind::Corrupt, "it has a row for step {} of an episode of {}", step, counted(entry.length, "step"))
        .advise(fmt::format("It was made for other data; --drop '{}.*' leaves it out.", table_name(layout_.file)));
  }
  return steps;
}

ArrayPtr KeyedTable::read_records(const EpisodeEntry* entry, Scope scope) const {
  std::vector<StoredColumn> fields;
  for (const std::string& column : layout_.columns) {
    if (is_key(column)) continue;
    fields.push_back({column, entry != nullptr ? episode_rows(column, entry->number) : nulls(type_of(column), 0)});
  }
  if (scope == Scope::Episode) return lists_of_records(fields, std::array{fields.front().values->length()});
  if (entry == nullptr) return lists_of_records(fields, {});
  const std::vector<int64_t> steps = steps_of(*entry);
  std::vector<int64_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t row) { return steps[row]; });
  std::vector<int64_t> lengths(entry->length);
  for (const int64_t step : steps) ++lengths[step];
  for (StoredColumn& field : fields) field.values = take_rows(field.values, order);
  return lists_of_records(fields, lengths);
}

ArrayPtr KeyedTable::read(size_t position, const EpisodeEntry* entry) const {
  const Feature& feature = features_[position];
  return within({.file = path_.str(), .feature = feature.name}, [&] {
    if (layout_.is_records) return read_records(entry, feature.scope);
    if (entry == nullptr) return nulls(feature.type(), has_steps_ ? 0 : 1);
    const std::string& column = feature.declaration(kTableDeclaration)->name;
    const ArrayPtr stored = episode_rows(column.empty() ? layout_.episode_key : column, entry->number);
    const int64_t count = stored->length();
    // The stored rows, and then the one that stands for no row.
    std::vector<double> is_listed(count + 1, 1);
    is_listed.back() = 0;
    const ArrayPtr values = column.empty() ? number_column(is_listed, DType::Bool)
                                           : concatenate({stored, nulls(feature.type(), 1)}, feature.type());
    if (!has_steps_) return slice_rows(values, 0, 1);
    std::vector<int64_t> rows(entry->length, count);
    const std::vector<int64_t> steps = steps_of(*entry);
    for (int64_t row = 0; row < count; ++row) rows[steps[row]] = row;
    return take_rows(values, rows);
  });
}

}  // namespace robospool::lerobot
