#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

/// Tables kept as text: JSON Lines, a JSON list or object, CSV and TSV. The file's name says which.
namespace robospool::lerobot {

struct TextTable {
  /// An object for each row.
  Json rows = Json::array();
  /// Of CSV and TSV.
  std::vector<std::string> header;
  char delimiter = ',';
  /// Null, unless the file is an object keyed by number, such as {"0": ...} or {"episode_000000": ...}. The number is
  /// then each row's `episode_index`, and this says how to write it back.
  Json object_form;
};

bool is_text_table(std::string_view name);
/// Whether it is an object whose keys are all numbers, after one prefix at most.
bool is_keyed_by_number(const Json& value);

/// Throws Corrupt. An empty cell is null. A column of cells is numbers only if writing them gives the same text back,
/// or if its name says that they are steps or times.
TextTable read_text_table(const Path& file);
/// Keys that the header lacks are added to it.
std::string format_text_table(std::string_view name, TextTable table);

}  // namespace robospool::lerobot
