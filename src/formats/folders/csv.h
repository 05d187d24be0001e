#pragma once

#include <string>
#include <vector>

#include "base/path.h"
#include "model/column_type.h"

namespace robospool::folders {

struct NamedColumn {
  /// Empty in a file without a header.
  std::string name;
  ArrayPtr values;
};

/// A table of text with a row for each sample. A column is Int64, Float64, Bool or String, and a number that is left
/// out is NaN. Throws Corrupt, naming the line, for whatever could be read in more than one way.
std::vector<NamedColumn> read_csv_columns(const Path& path);

}  // namespace robospool::folders
