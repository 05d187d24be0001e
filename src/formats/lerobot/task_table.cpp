#include "formats/lerobot/task_table.h"

#include <algorithm>
#include <numeric>

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/limits.h"
#include "model/columns.h"
#include "model/conform.h"
#include "table/parquet_file.h"

namespace robospool::lerobot {
namespace {

/// How far the indices may run ahead of the rows, in a table that was cut from a larger one.
constexpr int64_t kMostSkipped = 1'000'000;

struct Rows {
  std::vector<int64_t> indices;
  std::vector<std::string> texts;
  std::string text_column;
};

/// A line without its text defines no task. The episodes that refer to it then fail, unless their own lists tell.
Rows json_rows(const Path& file, Findings& findings) {
  Rows rows;
  int64_t line_number = 0;
  for (const Json& line : read_json_lines(file)) {
    const int64_t index = integer_member(line, "task_index").value_or(line_number);
    ++line_number;
    if (!member(line, "task").is_string()) {
      findings.error("task-table-irregular", {.file = file.str()}, R"(the line of task {} has no text under "task")",
                     index);
      continue;
    }
    rows.indices.push_back(index);
    rows.texts.push_back(text_member(line, "task"));
  }
  return rows;
}

int text_column_of(const ParquetFile& table, Findings& findings) {
  std::vector<int> texts;
  for (int column = 0; column < table.schema()->num_fields(); ++column) {
    const TypeDescription type = describe_type(table.schema()->field(column)->type());
    if (type.dtype == DType::String && type.shape.empty()) texts.push_back(column);
  }
  if (const int index = pandas_index(table); std::ranges::count(texts, index) > 0) return index;
  const int named = table.find_column("task");
  if (named < 0 && texts.size() != 1) throw Error(ErrorKind::Corrupt, "no column is plainly the tasks' text");
  findings.error("task-table-irregular", {.file = table.path().str()},
                 "the text is a plain column, not the pandas index, so lerobot gives a number for each task");
  return named >= 0 ? named : texts.front();
}

Rows parquet_rows(const Path& file, Findings& findings) {
  const ParquetFile table(file);
  if (table.row_count() == 0) return {};
  Rows rows;
  const int position = text_column_of(table, findings);
  rows.text_column = table.schema()->field(position)->name();
  const ArrayPtr texts = conform(table.read(position), column_type(DType::String));
  if (has_nulls(texts)) throw Error(ErrorKind::Corrupt, "a row has no text");
  for (const std::string_view text : texts_of(texts)) rows.texts.emplace_back(text);
  if (const int column = table.find_column("task_index"); column >= 0) {
    rows.indices = numbers_as_integers(conform(table.read(column), column_type(DType::Int64)));
  } else {
    rows.indices.resize(rows.texts.size());
    std::iota(rows.indices.begin(), rows.indices.end(), 0);
  }
  return rows;
}

void fill(TaskTable& table, Rows rows, bool is_looked_up_by_row, Findings& findings) {
  const Place place{.file = table.file.str()};
  table.text_column = rows.text_column;
  std::vector<int64_t> contested;
  for (size_t row = 0; row < rows.indices.size(); ++row) {
    const int64_t index = limits::check(rows.indices[row], std::ssize(rows.indices) + kMostSkipped, "a task_index");
    if (index != row && is_looked_up_by_row) {
      findings.error("task-table-irregular", place, "row {} has task_index {}, but lerobot looks tasks up by row", row,
                     index);
    }
    if (table.has(index) && table.texts[index] != rows.texts[row]) contested.push_back(index);
    table.texts.resize(std::max<size_t>(table.texts.size(), index + 1));
    table.known.resize(table.texts.size());
    table.texts[index] = std::move(rows.texts[row]);
    table.known[index] = true;
  }
  for (const int64_t index : contested) {
    findings.error("task-table-irregular", place, "task_index {} has several texts", index);
    table.known[index] = false;
  }
}

}  // namespace

int pandas_index(const ParquetFile& table) {
  const auto& metadata = table.schema()->metadata();
  if (!metadata || !metadata->Contains("pandas")) return -1;
  const Json pandas = parse_json(*metadata->Get("pandas"));
  const Json& names = member(pandas, "index_columns");
  return names.is_array() && !names.empty() && names[0].is_string() ? table.find_column(names[0]) : -1;
}

std::shared_ptr<arrow::Schema> with_pandas_index(const arrow::FieldVector& fields, const std::string& index) {
  if (std::ranges::count(fields, index, &arrow::Field::name) == 0) return arrow::schema(fields);
  Json pandas = {{"index_columns", {index}}};
  for (const auto& field : fields) {
    const DType dtype = describe_type(field->type()).dtype;
    const bool is_text = dtype == DType::String;
    pandas["columns"].push_back({{"name", field->name() == "__index_level_0__" ? Json() : Json(field->name())},
                                 {"field_name", field->name()},
                                 {"pandas_type", is_text ? "unicode" : to_string(dtype)},
                                 {"numpy_type", is_text ? "object" : to_string(dtype)},
                                 {"metadata", nullptr}});
  }
  return arrow::schema(fields, arrow::key_value_metadata({"pandas"}, {dump_json(pandas)}));
}

std::string digest_of_tasks(const std::vector<std::string>& texts) {
  Hasher hasher;
  for (const std::string& text : texts) hasher.add(text);
  return hasher.digest().hex();
}

TaskTable read_task_table(const Path& root, const Info& info, Findings& findings) {
  const Path parquet = root / "meta/tasks.parquet";
  const Path lines = root / "meta/tasks.jsonl";
  const Path& expected = info.is_v3() ? parquet : lines;
  const Path& other = info.is_v3() ? lines : parquet;
  TaskTable table{.file = expected};
  if (!expected.is_file() && other.is_file()) {
    findings.error("layout-version-mismatch", {.file = other.str()}, "a {} dataset keeps its tasks in {}", info.version,
                   expected.name());
    table.file = other;
  }
  if (!table.file.is_file() && (!info.features.contains("task_index") || info.total_episodes == 0)) return table;
  try {
    const bool is_parquet = table.file == parquet;
    fill(table, is_parquet ? parquet_rows(parquet, findings) : json_rows(lines, findings), is_parquet, findings);
  } catch (Error& error) {
    if (is_outage(error)) throw;
    findings.add(error.at({.file = table.file.str()}).classify("task-table-irregular"));
    return {.file = table.file};
  }
  return table;
}

}  // namespace robospool::lerobot
