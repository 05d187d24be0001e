#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/json.h"

/// Small tables that people make: CSV as spreadsheets save it, JSON, JSON Lines and Parquet.
namespace robospool {

struct Sheet {
  struct Row {
    /// Its line in a file of text, and else its position. Both count from 1.
    int64_t number = 0;
    /// One for each column. An empty cell is null, and text has no space around it.
    std::vector<Json> cells;
  };

  std::string file;
  /// In lower case. A column with no name or no values is left out.
  std::vector<std::string> columns;
  /// Without those that are empty.
  std::vector<Row> rows;
  bool has_lines = false;
  /// Set for CSV, whose cells are all text.
  char delimiter = 0;

  std::optional<size_t> find(std::string_view column) const;
  /// "line 7" or "row 7".
  std::string place_of(const Row& row) const;

  /// A cell as a number, if it is one. In CSV, 3.0 is the integer 3, and 0,5 is a half. Throws Usage for a number such
  /// as "1,234", if its mark could part either thousands or decimals.
  std::optional<Json> number(const Json& cell) const;
};

/// A cell as a boolean, if it is `true` or `false` in any case, or as spreadsheets in other languages write them.
std::optional<bool> boolean_in(const Json& cell);
/// Whether the cell is empty, or is a word for that, such as NaN or #N/A.
bool is_missing(const Json& cell);

/// Whether `source` is a JSON list of rows rather than the name of a file.
bool is_inline_sheet(std::string_view source);
/// The bytes of either.
std::string sheet_content(const std::string& source);

/// In CSV, the header is the first line that has the column `key`; what comes before it is a title. Every row must have
/// a value for `key`. Throws Usage, naming the line, for what cannot be read.
Sheet read_sheet(const std::string& source, std::string_view key);

}  // namespace robospool
