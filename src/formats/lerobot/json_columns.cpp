#include "formats/lerobot/json_columns.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <functional>

#include <arrow/array/array_nested.h>
#include <arrow/type.h>

#include "base/arrow_status.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/customary_names.h"
#include "model/feature_roles.h"
#include "model/list_level.h"
#include "model/value_json.h"

namespace robospool::lerobot {
namespace {

/// The fields of a feature that is lists of records, or none.
arrow::FieldVector record_fields(const TypePtr& type) {
  if (!is_list_type(*type) || type->field(0)->type()->id() != arrow::Type::STRUCT) return {};
  return type->field(0)->type()->fields();
}

bool has_label_field(const TypePtr& type) {
  return std::ranges::any_of(record_fields(type), [](const auto& field) {
    return role_of_label_key(field->name(), describe_type(field->type()).dtype) != Role::None;
  });
}

bool is_label_member(const std::string& key, const Json& value) {
  return value.is_number() &&
         role_of_label_key(key, value.is_number_float() ? DType::Float64 : DType::Int64) != Role::None;
}

bool is_label_list(const Json& value) {
  if (!value.is_array() || value.empty() || !value.front().is_object()) return false;
  for (const auto& [key, item] : value.front().items()) {
    if (is_label_member(key, item)) return true;
  }
  return false;
}

void lift_from(Json& object, const std::string& path, Json& lifted) {
  for (auto entry = object.begin(); entry != object.end();) {
    const std::string key = path + '.' + entry.key();
    if (entry->is_object()) lift_from(*entry, key, lifted);
    const bool is_label = is_label_list(*entry) || is_label_member(key, *entry);
    if (is_label) lifted[key] = std::move(*entry);
    entry = is_label ? object.erase(entry) : std::next(entry);
  }
}

}  // namespace

StoredColumn column_of_values(const std::string& name, Json values) {
  const auto all = [&](auto test) {
    return std::ranges::all_of(values, [&](const Json& value) { return value.is_null() || test(value); });
  };
  const auto is_int64 = [](const Json& value) {
    return value.is_number_integer() && !(value.is_number_unsigned() && value.get<int64_t>() < 0);
  };
  if (all(is_int64)) return {name, column_from_json(values, column_type(DType::Int64))};
  if (all(std::mem_fn(&Json::is_number_unsigned))) return {name, column_from_json(values, column_type(DType::UInt64))};
  if (all(std::mem_fn(&Json::is_boolean))) return {name, column_from_json(values, column_type(DType::Bool))};
  const auto fits_double = [](const Json& value) {
    return value.is_number_float() || (value.is_number() && std::abs(value.get<double>()) < 0x1p53);
  };
  if (all(fits_double)) return {name, column_from_json(values, column_type(DType::Float64))};
  const bool is_text = all(std::mem_fn(&Json::is_string));
  for (Json& value : values) {
    if (!value.is_null()) value = escape_text(is_text ? value.get<std::string>() : dump_json(value));
  }
  return {name, column_from_json(values, column_type(DType::String)), !is_text};
}

std::vector<StoredColumn> columns_of_records(const Json& records, StoredColumn (*column_of)(const std::string&, Json)) {
  Json values = Json::object();
  for (size_t row = 0; row < records.size(); ++row) {
    for (const auto& [key, value] : as_object(records[row], "a record").items()) {
      if (!values.contains(key)) limits::check(std::ssize(values), limits::kFeatures, "the number of keys");
      values[key][row] = value;
    }
  }
  std::vector<StoredColumn> columns;
  for (const auto& [key, column] : values.items()) {
    column.get_ref<Json::array_t&>().resize(records.size());
    columns.push_back(column_of(key, std::move(column)));
  }
  return columns;
}

Json stored_value(const ArrayPtr& column, int64_t row, bool is_json) {
  const TypeDescription type = describe_type(column->type());
  if (column->IsNull(row)) return {};
  if (is_float(type.dtype) && type.shape.empty()) return numbers_as_doubles(slice_rows(column, row, 1)).at(0);
  if (type.dtype != DType::String || !type.shape.empty()) return value_to_json(column, row);
  const std::string_view text = texts_of(slice_rows(column, row, 1)).at(0);
  // A merged source may have had plain text here.
  const Json parsed = is_json ? Json::parse(text, nullptr, /*allow_exceptions=*/false) : Json(text);
  return parsed.is_discarded() ? Json(text) : parsed;
}

ArrayPtr lists_of_records(const std::vector<StoredColumn>& columns, std::span<const int64_t> lengths) {
  arrow::ArrayVector fields;
  std::vector<std::string> names;
  for (const StoredColumn& column : columns) {
    fields.push_back(column.values);
    names.push_back(column.name);
  }
  return listed(ok(arrow::StructArray::Make(fields, names)), lengths);
}

std::vector<StoredColumn> fields_of_records(const ArrayPtr& lists) {
  const ArrayPtr values = unwrapped(list_values(unwrapped(lists)));
  const auto& records = dynamic_cast<const arrow::StructArray&>(*values);
  std::vector<StoredColumn> columns;
  columns.reserve(records.num_fields());
  for (int i = 0; i < records.num_fields(); ++i)
    columns.push_back({records.type()->field(i)->name(), records.field(i)});
  return columns;
}

StoredColumn episode_column_of(const std::string& name, Json values) {
  const auto is_list = [](const Json& value) { return value.is_null() || value.is_array(); };
  if (!std::ranges::all_of(values, is_list)) return column_of_values(name, std::move(values));
  Json entries = Json::array();
  std::vector<int64_t> lengths;
  std::vector<double> presence;
  for (const Json& list : values) {
    for (const Json& entry : list) entries.push_back(entry);
    lengths.push_back(std::ssize(list));
    presence.push_back(list.is_null() ? 0 : 1);
  }
  StoredColumn column{name};
  const auto is_record = [](const Json& entry) { return entry.is_object() && !entry.empty(); };
  if (!entries.empty() && std::ranges::all_of(entries, is_record)) {
    const std::vector<StoredColumn> fields = columns_of_records(entries);
    for (const StoredColumn& field : fields) {
      if (field.is_json) column.json_fields.push_back(field.name);
    }
    const ArrayPtr lists = lists_of_records(fields, lengths);
    if (has_label_field(lists->type())) column.values = lists;
  } else if (!entries.empty() && !label_list_of(name).empty()) {
    const StoredColumn plain = column_of_values(name, std::move(entries));
    if (!plain.is_json) column.values = listed(plain.values, lengths);
  }
  if (!column.values) return column_of_values(name, std::move(values));
  const Bytes validity = number_column(presence, DType::Bool)->data()->buffers[1];
  column.values = make_lists(column.values->type(), list_values(column.values), lengths, validity);
  return column;
}

void lift_labels(Json& record) {
  if (!record.is_object()) return;
  Json lifted = Json::object();
  for (const auto& [key, value] : record.items()) {
    if (value.is_object()) lift_from(value, key, lifted);
  }
  record.update(lifted);
}

void nest_labels(Json& record) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : record.items()) {
    if (key.find('.') != std::string::npos && !value.is_object()) keys.push_back(key);
  }
  for (const std::string& key : keys) {
    const std::vector<std::string_view> path = split(key, '.');
    Json* home = &record;
    for (size_t i = 0; i + 1 < path.size() && home != nullptr; ++i) {
      home = member(*home, path[i]).is_object() ? &(*home)[std::string(path[i])] : nullptr;
    }
    if (home == nullptr) continue;
    if (Json value = record[key]; !value.is_null()) (*home)[std::string(path.back())] = std::move(value);
    record.erase(key);
  }
}

Json stored_records(const ArrayPtr& row, const std::vector<std::string>& json_fields) {
  if (row->IsNull(0)) return {};
  Json records = Json::array();
  for (const StoredColumn& field : fields_of_records(row)) {
    const bool is_json = std::ranges::count(json_fields, field.name) > 0;
    for (int64_t i = 0; i < field.values->length(); ++i) {
      if (!field.values->IsNull(i)) records[i][field.name] = stored_value(field.values, i, is_json);
    }
  }
  return records;
}

bool is_list_of_labels(const Feature& feature, const std::string& key) {
  if (feature.dtype == DType::Other) return has_label_field(feature.type());
  return feature.shape.size() == 1 && feature.dtype != DType::Binary && !label_list_of(key).empty();
}

std::string plain_key(std::string_view key) {
  std::string plain;
  for (const unsigned char c : trimmed(key)) plain += c == ' ' || c == '-' ? '_' : static_cast<char>(std::tolower(c));
  return plain;
}

Role role_of_label_key(std::string_view typed_key, DType dtype) {
  // Of a lifted number, only a name with "frame" in it leaves no doubt.
  const std::string key = plain_key(typed_key.substr(typed_key.rfind('.') + 1));
  if (key.size() < trimmed(typed_key).size() && key.find("frame") == std::string::npos) return Role::None;
  if (key == "from_index" || key == "to_index") return Role::None;  // In LeRobot, these count the whole dataset's rows.
  if (!is_number(dtype) || dtype == DType::Bool) return Role::None;
  if (key == "timestamp" || key == "time") return Role::StartTime;
  if (key == "last_frame") return Role::LastStep;
  constexpr auto kSteps = std::to_array<std::string_view>({"frame", "frame_index", "step", "idx", "index"});
  constexpr auto kTimes = std::to_array<std::string_view>({"time", "timestamp", "s", "sec", "seconds"});
  for (const std::string_view side : {"start", "end", "from", "to"}) {
    const bool is_start = side == "start" || side == "from";
    // What is left of "start_frame" or "frame_start".
    std::string_view unit = key;
    if (key.starts_with(std::string(side) + '_')) unit.remove_prefix(side.size() + 1);
    if (key.ends_with('_' + std::string(side))) unit.remove_suffix(side.size() + 1);
    const bool is_bare = key == side && (side == "start" || side == "end");
    if (unit == key && !is_bare) continue;
    if (is_bare ? is_integer(dtype) : std::ranges::count(kSteps, unit) > 0) {
      return is_start ? Role::StartStep : Role::EndStep;
    }
    if (is_bare || std::ranges::count(kTimes, unit) > 0) return is_start ? Role::StartTime : Role::EndTime;
  }
  return Role::None;
}

bool could_lie_in_episode(const ArrayPtr& numbers) {
  constexpr double kLargestLabel = 1e7;
  return std::ranges::none_of(numbers_as_doubles(numbers), [](double value) { return value > kLargestLabel; });
}

void declare_label_fields(Feature& feature, const ArrayPtr& values) {
  const auto declare = [&](const std::string& key, const ArrayPtr& numbers, const std::string& field) {
    const Role role = role_of_label_key(key, describe_type(numbers->type()).dtype);
    if (role != Role::None && could_lie_in_episode(numbers)) try_declare_role(feature, {.role = role, .field = field});
  };
  if (feature.dtype != DType::Other && feature.name.find('.') != std::string::npos) declare(feature.name, values, "");
  if (feature.dtype != DType::Other || record_fields(feature.type()).empty()) return;
  for (const StoredColumn& field : fields_of_records(values)) declare(field.name, field.values, field.name);
}

}  // namespace robospool::lerobot
