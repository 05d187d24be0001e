#include "model/packing.h"

#include <algorithm>

#include <arrow/array/array_base.h>

#include "base/error.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/value_json.h"

namespace robospool {
namespace {

ArrayPtr column_of(const std::vector<std::string>& texts) {
  return text_column(std::vector<std::string_view>(texts.begin(), texts.end()));
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
}

void map_strings(Json& value, std::string (*map)(std::string_view)) {
  if (value.is_string()) value = map(value.get_ref<const std::string&>());
  if (!value.is_array()) return;
  for (Json& element : value) map_strings(element, map);
}

/// Texts of any shape, nulls included, each through `map`, which leaves ASCII alone.
ArrayPtr map_texts(const ArrayPtr& column, std::string (*map)(std::string_view)) {
  const auto is_unchanged = [&](std::string_view text) { return is_ascii(text) || map(text) == text; };
  if (std::ranges::all_of(texts_of(column), is_unchanged)) return column;
  // The JSON form has its own escaping, which is undone before `map` and done again after it.
  Json rows = column_to_json(column);
  for (const auto step : {unescape_text, map, escape_text}) map_strings(rows, step);
  return column_from_json(rows, column->type());
}

}  // namespace

Packing pack_as_json(const Feature& feature) {
  if (has_json_form(feature.type())) return Packing::JsonText;
  throw Error(ErrorKind::Unsupported, "the target cannot hold values of type {}", feature.type()->ToString())
      .at({.feature = feature.name})
      .advise(fmt::format("Leave it out with --drop {}.", shell_quoted(feature.name)));
}

ArrayPtr pack(const Placement& placement, const ArrayPtr& values) {
  if (placement.packing == Packing::Plain) return values;
  if (placement.packing == Packing::EscapedText) return map_texts(values, escape_text);
  std::vector<std::string> texts;
  texts.reserve(values->length());
  for (int64_t row = 0; row < values->length(); ++row) texts.push_back(dump_json(value_to_json(values, row)));
  return column_of(texts);
}

ArrayPtr unpack(const Placement& placement, const ArrayPtr& stored) {
  const TypePtr type = placement.feature.type();
  if (placement.packing == Packing::Plain) return conform(stored, type);
  if (placement.packing == Packing::EscapedText) return map_texts(conform(stored, type), unescape_text);
  std::vector<ArrayPtr> rows;
  for (const std::string_view text : texts_of(stored)) {
    // There is no text in the episodes that were written before the feature was added.
    rows.push_back(column_from_json(Json::array({text.empty() ? Json() : parse_json(text)}), type));
  }
  return concatenate(rows, type);
}

}  // namespace robospool
