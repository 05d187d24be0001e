#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "model/schema.h"

/// Tables of JSON records as typed columns, and back.
namespace robospool::lerobot {

/// Marks an episode feature that episodes.jsonl holds as lists or objects. Its detail lists the fields of its records
/// that are JSON text.
inline constexpr const char* kJsonDeclaration = "lerobot-json";

struct StoredColumn {
  std::string name;
  ArrayPtr values;
  /// Whether its texts stand for JSON values that have no one plain type, such as lists.
  bool is_json = false;
  /// In a column of lists of records, the fields of which that is so.
  std::vector<std::string> json_fields;
};

/// Plain values of one kind keep it. Anything else becomes JSON text.
StoredColumn column_of_values(const std::string& name, Json values);
/// A column for each key of these objects, by first appearance. An object that lacks the key has null.
std::vector<StoredColumn> columns_of_records(const Json& records,
                                             StoredColumn (*column_of)(const std::string&, Json) = column_of_values);
/// The reverse of column_of_values(), for one value.
Json stored_value(const ArrayPtr& column, int64_t row, bool is_json);

/// A list of records for each length, around columns with a row for each record.
ArrayPtr lists_of_records(const std::vector<StoredColumn>& columns, std::span<const int64_t> lengths);
/// The columns of all the records in a column of such lists.
std::vector<StoredColumn> fields_of_records(const ArrayPtr& lists);

/// As column_of_values(), but labels that point into their episode stay lists, so that edits can move them: SARM's
/// parallel lists, and records with a start or an end, such as GR00T's `sub_tasks`.
StoredColumn episode_column_of(const std::string& name, Json values);
/// Moves labels that lie inside objects to the top of the record, as "label_info.action_config", where they can be
/// columns. nest_labels() puts them back.
void lift_labels(Json& record);
void nest_labels(Json& record);
/// The reverse of episode_column_of(), for one row of lists of records.
Json stored_records(const ArrayPtr& row, const std::vector<std::string>& json_fields);
/// Whether episode_column_of() would read this feature's values as lists.
bool is_list_of_labels(const Feature& feature, const std::string& key);

/// "episode_index" for " Episode Index", as people type a header.
std::string plain_key(std::string_view key);

/// For a key such as `start_frame` or `end_time`, what it says of a label. Otherwise Role::None.
Role role_of_label_key(std::string_view key, DType dtype);
/// Gives those roles to the fields of a feature of records, or to a number that was lifted. `values` are all that it
/// has: what is too large to lie in an episode, such as a time of day, is no label.
void declare_label_fields(Feature& feature, const ArrayPtr& values);
bool could_lie_in_episode(const ArrayPtr& numbers);

}  // namespace robospool::lerobot
