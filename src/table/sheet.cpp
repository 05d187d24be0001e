#include "table/sheet.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <arrow/array/array_base.h>
#include <arrow/compute/cast.h>
#include <arrow/type.h>

#include "base/arrow_status.h"
#include "base/file.h"
#include "base/text.h"
#include "model/conform.h"
#include "model/value_json.h"
#include "table/csv_text.h"
#include "table/parquet_file.h"

namespace robospool {
namespace {

/// Above this, a float no longer tells neighbouring integers apart.
constexpr double kLargestExactInteger = 0x1p53;

Json cleaned(const Json& cell) {
  if (cell.is_string()) return text_or_null(std::string(without_padding(cell.get_ref<const std::string&>())));
  return cell.is_number_float() && std::isnan(cell.get<double>()) ? Json() : cell;
}

/// Makes `line` the header if it has the column `key`, under whichever delimiter gives the most columns.
bool take_header(std::string_view line, std::string_view key, const std::string& delimiters, Sheet& sheet) {
  const std::string lowered = lower_case(line);
  if (lowered.find(key) == std::string::npos) return false;
  for (const char delimiter : delimiters) {
    std::string_view rest = lowered;
    const std::vector<std::string> names = take_record(rest, delimiter).value_or(std::vector<std::string>());
    if (std::ranges::count(names, key) == 0 || names.size() <= sheet.columns.size()) continue;
    sheet.columns = names;
    sheet.delimiter = delimiter;
  }
  return sheet.delimiter != 0;
}

void read_csv(std::string content, std::string_view key, Sheet& sheet) {
  content += '\n';
  sheet.has_lines = true;
  std::string_view text = content;
  // Excel names the delimiter in a first line such as "sep=;".
  const size_t named = text.starts_with('"') ? 1 : 0;
  const bool names_delimiter = lower_case(text.substr(named, 4)) == "sep=" && text[named + 4] != '\n';
  const std::string delimiters = (names_delimiter ? std::string(1, text[named + 4]) : "") + ",;\t|";
  int64_t number = 1;
  for (bool has_header = false; !has_header; ++number) {
    if (text.empty()) {
      throw Error(ErrorKind::Usage, "no line of it names the column '{}'", key)
          .advise("The header names the columns, with commas, semicolons or tabs between them.");
    }
    const std::string_view line = text.substr(0, text.find('\n') + 1);
    has_header = take_header(line, key, delimiters, sheet);
    text.remove_prefix(line.size());
  }
  for (std::string& name : sheet.columns) name = std::string(without_text_mark(name));
  while (!text.empty()) {
    const std::string_view before = text;
    const auto cells = take_record(text, sheet.delimiter);
    if (!cells) throw Error(ErrorKind::Usage, "line {}: a quote is opened and never closed", number);
    Sheet::Row& row = sheet.rows.emplace_back(Sheet::Row{number});
    for (const std::string& cell : *cells) row.cells.push_back(cleaned(std::string(without_text_mark(cell))));
    number += std::ranges::count(before.substr(0, before.size() - text.size()), '\n');
  }
}

void add_object(const Json& object, int64_t number, Sheet& sheet) {
  Sheet::Row& row = sheet.rows.emplace_back(Sheet::Row{number});
  if (!object.is_object()) {
    throw Error(ErrorKind::Usage, "{}: a row is an object of columns, not {}", sheet.place_of(row),
                shortened(dump_json(object), 80));
  }
  for (const auto& [key, cell] : object.items()) {
    const std::string name = lower_case(without_padding(key));
    const size_t column = sheet.find(name).value_or(sheet.columns.size());
    if (column == sheet.columns.size()) sheet.columns.push_back(name);
    row.cells.resize(sheet.columns.size());
    if (!row.cells[column].is_null()) {
      throw Error(ErrorKind::Usage, "{}: it has the column '{}' twice", sheet.place_of(row), name);
    }
    row.cells[column] = cleaned(cell);
  }
}

Json parse_rows(std::string_view text, const std::string& place) {
  try {
    return parse_json(text);
  } catch (const Error& error) {
    throw Error(ErrorKind::Usage, "{}{}", place, error.cause())
        .advise("Write a JSON list of objects, or one whole object on each line.");
  }
}

void read_json_rows(std::string_view text, Sheet& sheet) {
  if (trimmed(text).empty()) throw Error(ErrorKind::Usage, "it is empty");
  int64_t number = 0;
  if (trimmed(text).starts_with('[')) {
    for (const Json& object : parse_rows(text, "")) add_object(object, ++number, sheet);
    return;
  }
  sheet.has_lines = true;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (!trimmed(line).empty()) add_object(parse_rows(line, fmt::format("line {}: ", number)), number, sheet);
  }
}

void read_parquet(const Path& path, Sheet& sheet) {
  const ParquetFile file(path);
  for (int64_t row = 0; row < file.row_count(); ++row) sheet.rows.push_back({row + 1});
  for (int i = 0; i < file.schema()->num_fields(); ++i) {
    const std::string& name = file.schema()->field(i)->name();
    if (name.starts_with("__index_level_")) continue;  // pandas's row labels
    sheet.columns.push_back(lower_case(without_padding(name)));
    ArrayPtr values = file.read(i);
    const auto [dtype, shape] = describe_type(values->type());
    if (dtype != DType::Other) {
      values = conform(values, column_type(dtype, shape));
    } else if (const auto texts = arrow::compute::Cast(*values, arrow::utf8()); texts.ok()) {
      values = *texts;  // Dates, decimals, and columns of nothing but nulls.
    } else if (!has_json_form(values->type())) {
      throw Error(ErrorKind::Usage, "the column '{}' has the type {}", name, values->type()->ToString());
    }
    for (Sheet::Row& row : sheet.rows) {
      const Json cell = value_to_json(values, row.number - 1);
      row.cells.push_back(is_float(dtype) && cell == "NaN" ? Json() : cleaned(cell));
    }
  }
}

/// Leaves out what is empty, and refuses values that belong to no column or no key.
void tidy(Sheet& sheet, std::string_view key) {
  const auto is_null = [](const Json& cell) { return cell.is_null(); };
  // A first column without a name holds the row labels that pandas and R write.
  const size_t first = !sheet.columns.empty() && sheet.columns.front().empty() ? 1 : 0;
  std::vector<bool> is_used(sheet.columns.size(), false);
  for (Sheet::Row& row : sheet.rows) {
    for (size_t i = first; i < row.cells.size(); ++i) {
      if (row.cells[i].is_null()) continue;
      if (i >= sheet.columns.size() || sheet.columns[i].empty()) {
        throw Error(ErrorKind::Usage, "{}: {} is in column {}, which has no name", sheet.place_of(row),
                    shortened(dump_json(row.cells[i]), 80), i + 1)
            .advise("Name the column in the header. A text that holds the delimiter goes in quotes.");
      }
      is_used[i] = true;
    }
  }
  const auto keep_used = [&](auto& items) {
    items.resize(is_used.size());
    for (size_t i = is_used.size(); i-- > 0;) {
      if (!is_used[i]) items.erase(items.begin() + static_cast<int64_t>(i));
    }
  };
  keep_used(sheet.columns);
  for (Sheet::Row& row : sheet.rows) keep_used(row.cells);
  std::erase_if(sheet.rows, [&](const Sheet::Row& row) { return std::ranges::all_of(row.cells, is_null); });
  for (const std::string& name : sheet.columns) {
    if (std::ranges::count(sheet.columns, name) > 1) throw Error(ErrorKind::Usage, "it has two columns '{}'", name);
  }
  const std::optional<size_t> keys = sheet.find(key);
  for (const Sheet::Row& row : sheet.rows) {
    if (!keys || row.cells[*keys].is_null()) {
      throw Error(ErrorKind::Usage, "{}: it has nothing in the column '{}'", sheet.place_of(row), key);
    }
  }
}

}  // namespace

std::optional<size_t> Sheet::find(std::string_view column) const {
  const auto found = std::ranges::find(columns, column);
  return found == columns.end() ? std::nullopt : std::optional<size_t>(found - columns.begin());
}

std::string Sheet::place_of(const Row& row) const {
  return fmt::format("{} {}", has_lines ? "line" : "row", row.number);
}

std::optional<Json> Sheet::number(const Json& cell) const {
  if (cell.is_number()) return std::optional<Json>(std::in_place, cell);
  if (!cell.is_string()) return std::nullopt;
  std::string_view text = cell.get_ref<const std::string&>();
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const auto integer = parse_integer(text)) return Json(*integer);
  uint64_t large = 0;
  if (const auto [end, error] = std::from_chars(text.begin(), text.end(), large); end == text.end()) {
    // More digits than any integer holds are a name.
    return error == std::errc() ? std::optional(Json(large)) : std::nullopt;
  }
  const std::optional<double> value = parse_number(replaced(text, ",", "."));
  if (!value) return std::nullopt;
  // Where semicolons part the cells, a comma is the decimal mark, and a point may be either.
  const bool is_doubtful =
      delimiter == ';' ? may_group_thousands(text, '.') && text.ends_with('0') : may_group_thousands(text, ',');
  if (is_doubtful) {
    throw Error(ErrorKind::Usage, "the mark in {} may part either thousands or decimals", text)
        .advise("Write numbers without a mark for thousands, and decimals with more or fewer than three digits.");
  }
  const bool is_whole = *value == std::floor(*value) && std::abs(*value) <= kLargestExactInteger;
  return is_whole ? Json(static_cast<int64_t>(*value)) : Json(*value);
}

std::optional<bool> boolean_in(const Json& cell) {
  static constexpr auto kWords = std::to_array<std::pair<std::string_view, std::string_view>>({{"true", "false"},
                                                                                               {"wahr", "falsch"},
                                                                                               {"vrai", "faux"},
                                                                                               {"verdadero", "falso"},
                                                                                               {"verdadeiro", "falso"},
                                                                                               {"vero", "falso"},
                                                                                               {"waar", "onwaar"}});
  if (cell.is_boolean()) return cell.get<bool>();
  if (!cell.is_string()) return std::nullopt;
  const std::string word = lower_case(cell.get_ref<const std::string&>());
  for (const auto& [yes, no] : kWords) {
    if (word == yes || word == no) return word == yes;
  }
  return std::nullopt;
}

bool is_missing(const Json& cell) {
  static constexpr auto kWords = std::to_array<std::string_view>({"nan", "na", "n/a", "#n/a", "<na>", "null", "none"});
  return cell.is_null() ||
         (cell.is_string() && std::ranges::count(kWords, lower_case(cell.get_ref<const std::string&>())) > 0);
}

bool is_inline_sheet(std::string_view source) { return source.starts_with('[') && source.ends_with(']'); }

std::string sheet_content(const std::string& source) {
  if (is_inline_sheet(source)) return source;
  const File file(Path::parse(source), /*may_be_empty=*/true);
  return std::string(view_of(file.read(0, file.size())));
}

Sheet read_sheet(const std::string& source, std::string_view key) {
  Sheet sheet{.file = is_inline_sheet(source) ? "the list of edits" : source};
  within({.file = sheet.file}, [&] {
    std::string content = sheet_content(source);
    if (content.starts_with("PAR1")) {
      read_parquet(Path::parse(source), sheet);
    } else {
      content = decoded_text(std::move(content));
      const std::string name = lower_case(source);
      const bool starts_as_json = trimmed(content).starts_with('[') || trimmed(content).starts_with('{');
      if (name.ends_with(".json") || name.ends_with(".jsonl") || (starts_as_json && !name.ends_with(".csv"))) {
        read_json_rows(content, sheet);
      } else {
        read_csv(std::move(content), key, sheet);
      }
    }
    tidy(sheet, key);
  });
  return sheet;
}

}  // namespace robospool
