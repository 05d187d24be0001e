#include "formats/lerobot/companions/label_table.h"

#include <algorithm>

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include "formats/lerobot/companions/text_table.h"
#include "formats/lerobot/fields.h"
#include "formats/lerobot/json_columns.h"
#include "formats/lerobot/task_table.h"
#include "table/parquet_file.h"
#include "table/table_writer.h"

namespace robospool::lerobot {
namespace {

constexpr int64_t kLargestLabelTable = int64_t{64} << 20;
/// How far the numbers may run ahead of the rows.
constexpr int64_t kMostSkippedLabels = 10'000;

bool may_hold_labels(const Feature& feature) {
  return feature.scope == Scope::Step && is_integer(feature.dtype) && feature.shape.empty() &&
         !feature.refers_to_tasks && feature.label_table.empty() && !is_built_in(feature.name);
}

/// No rows if a column is not of single values, since those would not come back in their type.
Json parquet_records(const ParquetFile& table) {
  Json rows(table.row_count(), Json::object());
  for (int i = 0; i < table.schema()->num_fields(); ++i) {
    const TypeDescription type = describe_type(table.schema()->field(i)->type());
    if (!type.shape.empty() || !(is_number(type.dtype) || type.dtype == DType::String)) return Json::array();
    const ArrayPtr column = table.read(i);
    for (int64_t row = 0; row < table.row_count(); ++row) {
      rows[row][table.schema()->field(i)->name()] = stored_value(column, row, /*is_json=*/false);
    }
  }
  return rows;
}

/// Empty unless each row has a number of its own.
std::vector<std::string> labels_of(Json rows, const std::string& key, const std::string& text_column) {
  std::vector<std::string> labels;
  for (Json& row : rows) {
    const int64_t number = integer_member(row, key).value_or(-1);
    if (number < 0 || number > std::ssize(rows) + kMostSkippedLabels) return {};
    labels.resize(std::max<size_t>(labels.size(), number + 1));
    if (!labels[number].empty()) return {};
    row.erase(key);
    labels[number] = text_column.empty() ? dump_json(row) : text_member(row, text_column);
  }
  return labels;
}

/// The one column beside the key, if every row has just that, as text.
std::string lone_text_column(const Json& rows, const std::string& key) {
  for (const auto& [name, value] : rows.front().items()) {
    const auto has_only_it = [&name = name](const Json& row) {
      return row.size() == 2 && member(row, name).is_string();
    };
    if (name != key && std::ranges::all_of(rows, has_only_it)) return name;
  }
  return {};
}

const Json& label_table_layout(const DatasetInfo& info, const std::string& table) {
  static const Json none;
  const auto found = info.declarations.find(kLabelTableDeclaration + table);
  return found == info.declarations.end() ? none : found->second;
}

}  // namespace

bool read_label_table(const Path& root, const Path& file, DatasetInfo& info) try {
  std::vector<Feature>& features = info.schema.features;
  const std::string name = file.name();
  if (std::ranges::none_of(features, may_hold_labels) || file.stat().size > kLargestLabelTable) return false;
  Json layout = {{"file", file.relative_to(root)}};
  Json rows;
  if (name.ends_with(".parquet")) {
    const ParquetFile table(file);
    rows = parquet_records(table);
    if (const int index = pandas_index(table); index >= 0) layout["index"] = table.schema()->field(index)->name();
  } else if (is_text_table(name)) {
    TextTable text = read_text_table(file);
    rows = std::move(text.rows);
    layout["delimiter"] = std::string(1, text.delimiter);
  }
  const std::string table = name.substr(0, name.rfind('.'));
  if (rows.empty() || rows.front().contains("episode_index") || info.label_tables.contains(table)) return false;
  const auto feature = std::ranges::find_if(
      features, [&](const Feature& one) { return may_hold_labels(one) && rows.front().contains(one.stored_name); });
  if (feature == features.end()) return false;
  const std::string text_column = lone_text_column(rows, feature->stored_name);
  std::vector<std::string> labels = labels_of(std::move(rows), feature->stored_name, text_column);
  if (labels.empty()) return false;
  layout["text"] = text_column;
  feature->label_table = table;
  info.label_tables[table] = std::move(labels);
  info.declarations[kLabelTableDeclaration + table] = std::move(layout);
  return true;
} catch (const Error& error) {
  if (!is_about_the_data(error)) throw;
  return false;
}

std::optional<std::string> label_table_file(const DatasetInfo& info, const std::string& table) {
  const std::string file = text_member(label_table_layout(info, table), "file");
  return file.starts_with("meta/") && info.label_tables.contains(table) ? std::optional(file) : std::nullopt;
}

void write_label_table(const DatasetInfo& info, const std::string& table, const std::string& key,
                       const LocalPath& path) {
  const Json& layout = label_table_layout(info, table);
  const std::string text_column = text_member(layout, "text");
  TextTable records{.delimiter = (text_member(layout, "delimiter") + ',').front()};
  for (const std::string& label : info.label_tables.at(table)) {
    const Json columns = text_column.empty() ? Json::parse(label, nullptr, /*allow_exceptions=*/false) : Json();
    Json row = {{key, records.rows.size()}};
    // A merged source may have had plain text for its labels.
    row.update(columns.is_object() ? columns : Json{{text_column.empty() ? "label" : text_column, label}});
    records.rows.push_back(std::move(row));
  }
  if (path.extension() != ".parquet") return write_file(path, format_text_table(path.string(), std::move(records)));
  arrow::FieldVector fields;
  std::vector<ArrayPtr> columns;
  for (const StoredColumn& column : columns_of_records(records.rows)) {
    fields.push_back(arrow::field(column.name, column.values->type()));
    columns.push_back(column.values);
  }
  const auto writer = TableWriter::parquet(path, with_pandas_index(fields, text_member(layout, "index")));
  writer->write(columns);
  writer->close();
}

}  // namespace robospool::lerobot
