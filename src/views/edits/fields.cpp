#include "views/edits/fields.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "model/value_json.h"
#include "views/edit_list.h"
#include "views/edits/cells.h"

namespace robospool::edits {
namespace {

/// What people write for `start` and `end`. As new fields they would leave the episodes uncut.
constexpr auto kMistakenColumns =
    std::to_array<std::string_view>({"begin", "stop", "from", "to", "in", "out", "first", "last", "start", "end"});
constexpr auto kMistakenUnits = std::to_array<std::string_view>(
    {"", "frame", "step", "time", "index", "idx", "s", "sec", "secs", "seconds", "timestamp"});

/// "stop", "start_frame", "End (s)" and "frame_start" all do.
bool resembles_bound(std::string name) {
  std::erase_if(name, [](char letter) { return std::string_view(" _-.()[]").find(letter) != std::string_view::npos; });
  return std::ranges::any_of(kMistakenColumns, [&](std::string_view word) {
    return std::ranges::any_of(kMistakenUnits, [&](std::string_view unit) {
      return name == fmt::format("{}{}", word, unit) || (unit.size() > 1 && name == fmt::format("{}{}", unit, word));
    });
  });
}

bool is_yes_or_no(const Json& cell) {
  const std::string word = lower_case(text_in(cell));
  return word == "yes" || word == "no" || word == "y" || word == "n";
}

bool has_leading_zero(std::string_view text) {
  return text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9';
}

/// The type that holds this value of a new field.
DType type_of_value(const Sheet& list, const Json& value) {
  if (boolean_in(value)) return DType::Bool;
  if (value.is_structured()) return DType::Other;
  // Text stays text where the file tells it from numbers, and so does a name such as "007".
  const std::string text = text_in(value);
  if (value.is_string() && (list.delimiter == 0 || has_leading_zero(text))) return DType::String;
  const std::optional<Json> number = list.number(value);
  if (!number) return DType::String;
  if (number->is_number_float()) return DType::Float64;
  return number->is_number_unsigned() && number->get<uint64_t>() > INT64_MAX ? DType::UInt64 : DType::Int64;
}

/// A field that holds every value of the column. A column that is mostly booleans or numbers is taken for them, so that
/// a slip in it is an error. As text, its "false" and its "0" would pass for true.
Feature new_field(const Sheet& list, size_t column) {
  Feature field{.name = dotted_name(list.columns[column]), .scope = Scope::Episode, .dtype = DType::String};
  if (field.name == "note" || field.name.ends_with("_note")) return field;
  std::map<DType, int64_t> counts;
  int64_t total = 0;
  bool holds_names = false;
  bool holds_answers = true;
  for (const Sheet::Row& row : list.rows) {
    const Json& cell = row.cells[column];
    if (is_missing(cell)) continue;
    if (cell.is_array()) field.shape = {-1};
    for (const Json& value : cell.is_array() ? cell : Json::array({cell})) {
      in_row(list, row, [&] {
        const DType dtype = type_of_value(list, value);
        if (dtype == DType::Other) throw bad_cell(field.name, cell, "a boolean, a number, a text or a list of them");
        ++counts[dtype];
        ++total;
        holds_answers &= dtype == DType::Bool || is_yes_or_no(value);
        holds_names |= has_leading_zero(text_in(value));
      });
    }
  }
  if (total > 0 && (holds_answers || counts[DType::Bool] * 2 >= total)) {
    field.dtype = DType::Bool;
  } else if (counts[DType::String] * 2 < total && !holds_names) {
    field.dtype = counts[DType::Float64] > 0  ? DType::Float64
                  : counts[DType::UInt64] > 0 ? DType::UInt64
                                              : DType::Int64;
  }
  return field;
}

/// A cell in the JSON form of the field's type.
Json field_value(const Sheet& list, const Feature& field, const Json& cell) {
  if (cell.is_null()) return cell;
  if (cell.is_array()) {
    Json items = Json::array();
    for (const Json& item : cell) items.push_back(field_value(list, field, item));
    return items;
  }
  if (field.dtype == DType::Bool) return flag_in(list, field.name, cell);
  if (!is_number(field.dtype)) return text_in(cell);
  if (const auto flag = boolean_in(cell)) return *flag ? 1 : 0;
  const std::optional<Json> number = is_float(field.dtype) ? list.number(cell) : whole_number_in(list, cell);
  if (number) return *number;
  throw bad_cell(field.name, cell, is_float(field.dtype) ? "a number" : "a whole number")
      .advise("Mend the cell, or leave it empty. For a new field of text, write the list as JSON, with quotes.");
}

}  // namespace

std::vector<FieldColumn> field_columns(const Sheet& list, const std::vector<DatasetPtr>& sources) {
  std::vector<FieldColumn> fields;
  for (size_t column = 0; column < list.columns.size(); ++column) {
    const std::string& name = list.columns[column];
    if (is_reserved_column(name)) continue;
    const Feature* known = nullptr;
    for (const DatasetPtr& source : sources) {
      for (const Feature& feature : source->schema().features) {
        if (lower_case(feature.name) != dotted_name(name) && lower_case(feature.stored_name) != name) continue;
        if (known == nullptr || known->scope == Scope::Step) known = &feature;
      }
    }
    if (known != nullptr && known->scope == Scope::Step) {
      throw Error(ErrorKind::Usage,
                  "the column '{}' would be an episode field, but each step has a feature of that name", name)
          .at({.file = list.file})
          .advise("Give the column another name.");
    }
    if (known == nullptr && resembles_bound(name)) {
      throw Error(ErrorKind::Usage, "the column '{}' would be a new episode field, and cut nothing", name)
          .at({.file = list.file})
          .advise(
              "Cuts go in the columns 'start' and 'end', as steps or as seconds such as 1.5s. For a field, choose "
              "another name.");
    }
    fields.push_back({column, known != nullptr ? *known : new_field(list, column)});
  }
  return fields;
}

ArrayPtr field_row(const Sheet& list, const Feature& field, Json cell) {
  const bool is_text = field.shape.empty() && (field.dtype == DType::String || field.dtype == DType::Binary);
  if (cell.is_null() || (!is_text && is_missing(cell))) return nullptr;
  const bool is_nested = !field.shape.empty() || field.dtype == DType::Other;
  if (is_nested && cell.is_string() && text_in(cell).find_first_of("[{") == 0) cell = parse_json(text_in(cell));
  if (!field.shape.empty() && !cell.is_array()) cell = Json::array({cell});
  const Json value = field.dtype == DType::Other ? cell : field_value(list, field, cell);
  try {
    return column_from_json(Json::array({value}), field.type());
  } catch (const Error&) {
    throw bad_cell(field.name, cell, fmt::format("of the type {} {}", to_string(field.dtype), to_string(field.shape)));
  }
}

}  // namespace robospool::edits
