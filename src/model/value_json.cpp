#include "model/value_json.h"

#include <algorithm>
#include <cmath>

#include <arrow/array/array_nested.h>
#include <arrow/array/util.h>
#include <arrow/extension_type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bitmap_builders.h>
#include <arrow/util/utf8.h>

#include "base/arrow_status.h"
#include "base/error.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/list_level.h"

namespace robospool {
namespace {

using Values = std::vector<const Json*>;

/// The integer type that a date, time or duration is made of, or null.
TypePtr ticks_type(const arrow::DataType& type) {
  if (!arrow::is_temporal(type.id()) && type.id() != arrow::Type::DURATION) return nullptr;
  return type.byte_width() == 4 ? arrow::int32() : arrow::int64();
}

Json float_to_json(double value) {
  if (std::isfinite(value)) return value;
  if (std::isnan(value)) return "NaN";
  return value > 0 ? "Infinity" : "-Infinity";
}

Json plain_to_json(const ArrayPtr& column) {
  const DType dtype = describe_type(column->type()).dtype;
  Json rows = Json::array();
  if (!is_number(dtype)) {
    const ArrayPtr bytes = conform(column, arrow::large_binary());
    for (const std::string_view text : texts_of(bytes)) rows.push_back(escape_text(text));
  } else if (is_float(dtype)) {
    for (const double value : numbers_as_doubles(column)) rows.push_back(float_to_json(value));
  } else {
    const Bytes bytes = numbers_as_bytes(dtype == DType::UInt64 ? column : conform(column, arrow::int64()));
    for (const int64_t value : bytes->span_as<int64_t>()) {
      if (dtype == DType::Bool) {
        rows.push_back(value != 0);
      } else {
        rows.push_back(dtype == DType::UInt64 ? Json(static_cast<uint64_t>(value)) : Json(value));
      }
    }
  }
  return rows;
}

Json lists_to_json(const ArrayPtr& column) {
  Json values = column_to_json(list_values(column));
  Json rows = Json::array();
  size_t next = 0;
  for (const int64_t length : list_lengths(column)) {
    Json& row = rows.emplace_back(Json::array());
    for (int64_t i = 0; i < length; ++i) row.push_back(std::move(values[next++]));
  }
  return rows;
}

Json structs_to_json(const arrow::StructArray& column) {
  Json rows(column.length(), Json::object());
  for (int i = 0; i < column.num_fields(); ++i) {
    Json values = column_to_json(column.field(i));
    for (size_t row = 0; row < values.size(); ++row)
      rows[row][column.type()->field(i)->name()] = std::move(values[row]);
  }
  return rows;
}

Bytes validity_from_json(const Values& rows) {
  std::vector<uint8_t> valid;
  for (const Json* row : rows) valid.push_back(!row->is_null());
  return std::ranges::count(valid, 0) == 0 ? nullptr : ok(arrow::internal::BytesToBits(valid));
}

int64_t integer_from_json(const Json& value, DType dtype) {
  if (dtype == DType::Bool && value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (dtype != DType::UInt64) return as_integer(value, "a value");
  if (value.is_number_unsigned()) return static_cast<int64_t>(value.get<uint64_t>());
  const int64_t small = as_integer(value, "a value");
  if (small < 0) throw Error(ErrorKind::Corrupt, "{} does not fit uint64", small);
  return small;
}

/// Null rows come out as zero or empty.
ArrayPtr plain_from_json(const Values& rows, const TypePtr& type) {
  const DType dtype = describe_type(type).dtype;
  if (!is_number(dtype)) {
    std::vector<std::string> texts;
    for (const Json* row : rows) texts.push_back(row->is_null() ? "" : unescape_text(as_text(*row, "a value")));
    return conform(text_column(std::vector<std::string_view>(texts.begin(), texts.end()), dtype), type);
  }
  if (is_float(dtype)) {
    std::vector<double> numbers;
    for (const Json* row : rows) numbers.push_back(row->is_null() ? 0 : as_number(*row, "a value"));
    return number_column(numbers, dtype);
  }
  std::vector<int64_t> numbers;
  for (const Json* row : rows) numbers.push_back(row->is_null() ? 0 : integer_from_json(*row, dtype));
  return dtype == DType::UInt64 ? ok(integer_column(numbers)->View(type)) : conform(integer_column(numbers), type);
}

ArrayPtr array_from_values(const Values& rows, const TypePtr& type) {
  const auto count = static_cast<int64_t>(rows.size());
  if (type->id() == arrow::Type::NA) return ok(arrow::MakeArrayOfNull(type, count));
  if (const auto* extension = dynamic_cast<const arrow::ExtensionType*>(type.get())) {
    return arrow::ExtensionType::WrapArray(type, array_from_values(rows, extension->storage_type()));
  }
  if (const TypePtr ticks = ticks_type(*type)) return ok(array_from_values(rows, ticks)->View(type));
  if (is_list_type(*type)) {
    Values values;
    std::vector<int64_t> lengths;
    for (const Json* row : rows) {
      for (const Json& value : as_array(*row, "a value")) values.push_back(&value);
      lengths.push_back(static_cast<int64_t>(row->size()));
    }
    return make_lists(type, array_from_values(values, type->field(0)->type()), lengths, validity_from_json(rows));
  }
  if (type->id() == arrow::Type::STRUCT) {
    arrow::ArrayVector children;
    for (const auto& field : type->fields()) {
      Values values;
      for (const Json* row : rows) values.push_back(&member(as_object(*row, "a value"), field->name()));
      children.push_back(array_from_values(values, field->type()));
    }
    return std::make_shared<arrow::StructArray>(type, count, children, validity_from_json(rows));
  }
  const auto data = plain_from_json(rows, type)->data();
  data->buffers[0] = validity_from_json(rows);
  data->SetNullCount(arrow::kUnknownNullCount);
  return arrow::MakeArray(data);
}

// U+10FF00..U+10FFFF are F4 8F (BC..BF) (80..BF).
bool is_escape(std::string_view character) {
  return character.size() >= 4 && character.starts_with("\xF4\x8F") && (character[2] & 0xFC) == 0xBC;
}

}  // namespace

bool has_json_form(const TypePtr& type) {
  if (const auto* extension = dynamic_cast<const arrow::ExtensionType*>(type.get())) {
    return has_json_form(extension->storage_type());
  }
  if (arrow::is_list(type->id()) || type->id() == arrow::Type::STRUCT) {
    return std::ranges::all_of(type->fields(), [](const auto& field) { return has_json_form(field->type()); });
  }
  if (type->id() == arrow::Type::DICTIONARY || arrow::is_list_view(type->id())) return false;
  return type->id() == arrow::Type::NA || ticks_type(*type) || describe_type(type).dtype != DType::Other;
}

Json value_to_json(const ArrayPtr& column, int64_t row) {
  return std::move(column_to_json(slice_rows(column, row, 1))[0]);
}

Json column_to_json(const ArrayPtr& column) {
  const ArrayPtr plain = unwrapped(column);
  if (plain->type_id() == arrow::Type::NA) return Json(plain->length(), Json());
  if (const TypePtr ticks = ticks_type(*plain->type())) return column_to_json(ok(plain->View(ticks)));
  Json rows;
  if (is_list_type(*plain->type())) {
    rows = lists_to_json(plain);
  } else if (const auto* structure = dynamic_cast<const arrow::StructArray*>(plain.get())) {
    rows = structs_to_json(*structure);
  } else {
    rows = plain_to_json(plain);
  }
  for (int64_t row = 0; row < plain->length(); ++row) {
    if (plain->IsNull(row)) rows[row] = nullptr;
  }
  return rows;
}

ArrayPtr column_from_json(const Json& rows, const TypePtr& type) {
  Values values;
  for (const Json& row : as_array(rows, "a column")) values.push_back(&row);
  return array_from_values(values, type);
}

std::string escape_text(std::string_view bytes) {
  [[maybe_unused]] static const bool ready = (arrow::util::InitializeUTF8(), true);
  if (bytes.find('\xF4') == std::string_view::npos && arrow::util::ValidateUTF8(bytes)) return std::string(bytes);
  std::string text;
  while (!bytes.empty()) {
    const auto lead = static_cast<uint8_t>(bytes.front());
    const std::string_view character = bytes.substr(0, std::max(1, std::countl_one(lead)));
    if (arrow::util::ValidateUTF8(character) && !is_escape(character)) {
      text += character;
      bytes.remove_prefix(character.size());
    } else {
      text += {'\xF4', '\x8F', static_cast<char>(0xBC | lead >> 6), static_cast<char>(0x80 | (lead & 0x3F))};
      bytes.remove_prefix(1);
    }
  }
  return text;
}

std::string unescape_text(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const bool escaped = is_escape(text);
    bytes += escaped ? static_cast<char>((text[2] & 3) << 6 | (text[3] & 0x3F)) : text.front();
    text.remove_prefix(escaped ? 4 : 1);
  }
  return bytes;
}

}  // namespace robospool
