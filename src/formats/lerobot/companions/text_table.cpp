#include "formats/lerobot/companions/text_table.h"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/lerobot/json_columns.h"

namespace robospool::lerobot {
namespace {

bool is_delimited(std::string_view name) { return name.ends_with(".csv") || name.ends_with(".tsv"); }

/// RFC 4180, without the lines that are blank.
std::vector<std::vector<std::string>> split_cells(std::string_view text, char delimiter) {
  std::vector<std::vector<std::string>> lines = {{""}};
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    std::string& cell = lines.back().back();
    if (text[i] == '"' && is_quoted && text.substr(i + 1).starts_with('"')) {
      cell += text[++i];
    } else if (text[i] == '"' && (is_quoted || cell.empty())) {
      is_quoted = !is_quoted;
    } else if (!is_quoted && text[i] == delimiter) {
      lines.back().emplace_back();
    } else if (!is_quoted && (text[i] == '\n' || text[i] == '\r')) {
      lines.push_back({""});
    } else {
      cell += text[i];
    }
  }
  if (is_quoted) throw Error(ErrorKind::Corrupt, "a quote is never closed");
  std::erase_if(lines, [](const auto& cells) { return std::ranges::all_of(cells, &std::string::empty); });
  return lines;
}

std::string cell_text(const Json& value) {
  return value.is_null() ? "" : value.is_string() ? value.get<std::string>() : dump_json(value);
}

void read_numbers(Json& rows, const std::string& key) {
  const bool must_be_numbers = role_of_label_key(key, DType::Float64) != Role::None;
  std::vector<Json> numbers;
  for (const Json& row : rows) {
    const std::string text = cell_text(row[key]);
    const Json& number =
        numbers.emplace_back(text.empty() ? Json() : Json::parse(text, nullptr, /*allow_exceptions=*/false));
    if (!text.empty() && (!number.is_number() || (!must_be_numbers && dump_json(number) != text))) return;
  }
  for (size_t i = 0; i < rows.size(); ++i) rows[i][key] = std::move(numbers[i]);
}

TextTable parse_delimited(std::string_view text) {
  const std::string_view first_line = text.substr(0, text.find('\n'));
  TextTable table;
  table.delimiter = std::ranges::max({',', ';', '\t'}, {}, [&](char c) { return std::ranges::count(first_line, c); });
  const auto lines = split_cells(text, table.delimiter);
  if (lines.empty()) return table;
  table.header = lines.front();
  limits::check(std::ssize(table.header), limits::kFeatures, "the number of columns");
  for (auto cells = lines.begin() + 1; cells != lines.end(); ++cells) {
    Json& row = table.rows.emplace_back(Json::object());
    for (size_t i = 0; i < table.header.size(); ++i) {
      row[table.header[i]] = i < cells->size() ? text_or_null((*cells)[i]) : Json();
    }
    if (cells->size() > row.size()) throw Error(ErrorKind::Corrupt, "a row has more cells than there are columns");
  }
  for (const std::string& key : table.header) read_numbers(table.rows, key);
  return table;
}

std::string delimited_line(const std::vector<std::string>& cells, char delimiter) {
  std::string line;
  for (const std::string& cell : cells) {
    const bool needs_quotes = cell.find_first_of({delimiter, '"', '\n', '\r'}) != std::string::npos;
    line += needs_quotes ? '"' + replaced(cell, "\"", "\"\"") + '"' : cell;
    line += &cell == &cells.back() ? '\n' : delimiter;
  }
  return line;
}

/// "episode_" and "000007".
std::pair<std::string, std::string> prefix_and_digits(const std::string& key) {
  const size_t first = key.find_last_not_of("0123456789") + 1;
  return {key.substr(0, first), key.substr(first)};
}

TextTable table_of_object(const Json& object) {
  const auto [prefix, digits] = prefix_and_digits(object.begin().key());
  const bool has_records = std::ranges::all_of(object, std::mem_fn(&Json::is_object));
  TextTable table;
  table.object_form = {{"prefix", prefix},
                       {"digits", digits.starts_with('0') ? digits.size() : 1},
                       {"has_records", has_records},
                       {"repeats_key", has_records && object.front().contains("episode_index")}};
  for (const auto& [key, value] : object.items()) {
    Json& row = table.rows.emplace_back(has_records ? value : Json{{"value", value}});
    row["episode_index"] = parse_integer(prefix_and_digits(key).second).value();
  }
  return table;
}

Json object_of_table(TextTable table) {
  const Json& form = table.object_form;
  const int64_t digits = std::clamp<int64_t>(integer_member(form, "digits").value_or(1), 1, 20);
  Json object = Json::object();
  auto& entries = object.get_ref<Json::object_t&>();
  for (Json& row : table.rows) {
    const int64_t number = as_integer(member(row, "episode_index"), "episode_index");
    if (!flag_member(form, "repeats_key")) row.erase("episode_index");
    // Each episode has one row, so there is no key to search for.
    entries.emplace_back(fmt::format("{}{:0{}}", text_member(form, "prefix"), number, digits),
                         flag_member(form, "has_records") ? row : member(row, "value"));
  }
  return object;
}

}  // namespace

bool is_keyed_by_number(const Json& value) {
  if (!value.is_object() || value.empty()) return false;
  const std::string first = prefix_and_digits(value.begin().key()).first;
  if (!first.empty() && !plain_key(first).starts_with("ep")) return false;
  for (const auto& [key, item] : value.items()) {
    const auto [prefix, digits] = prefix_and_digits(key);
    if (prefix != first || !parse_integer(digits)) return false;
  }
  return true;
}

bool is_text_table(std::string_view name) {
  return is_delimited(name) || name.ends_with(".jsonl") || name.ends_with(".json");
}

TextTable read_text_table(const Path& file) {
  return within({.file = file.str()}, [&]() -> TextTable {
    if (is_delimited(file.name())) return parse_delimited(read_text(file));
    TextTable table;
    table.rows = file.name().ends_with(".jsonl") ? Json(read_json_lines(file)) : read_json(file);
    if (is_keyed_by_number(table.rows)) return table_of_object(table.rows);
    if (!table.rows.is_array()) throw Error(ErrorKind::Corrupt, "it is no list of rows");
    return table;
  });
}

std::string format_text_table(std::string_view name, TextTable table) {
  if (!table.object_form.is_null()) return dump_json(object_of_table(std::move(table)), 2);
  if (name.ends_with(".json")) return dump_json(table.rows, 2);
  std::string text;
  if (!is_delimited(name)) {
    for (const Json& row : table.rows) text += dump_json(row) + '\n';
    return text;
  }
  for (const Json& row : table.rows) {
    for (const auto& [key, value] : row.items()) {
      if (std::ranges::count(table.header, key) == 0) table.header.push_back(key);
    }
  }
  text = delimited_line(table.header, table.delimiter);
  for (const Json& row : table.rows) {
    std::vector<std::string> cells;
    cells.reserve(table.header.size());
    for (const std::string& key : table.header) cells.push_back(cell_text(member(row, key)));
    text += delimited_line(cells, table.delimiter);
  }
  return text;
}

}  // namespace robospool::lerobot
