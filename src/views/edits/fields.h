#pragma once

#include <vector>

#include "model/dataset.h"
#include "table/sheet.h"

/// The columns of an edit list that give episode fields: their types and their values.
namespace robospool::edits {

struct FieldColumn {
  size_t column;
  Feature field;
};

/// A column stands for the episode field of its name in any letter case, or else for a new one.
std::vector<FieldColumn> field_columns(const Sheet& list, const std::vector<DatasetPtr>& sources);

/// One row of the field's type, or null if the cell changes nothing.
ArrayPtr field_row(const Sheet& list, const Feature& field, Json cell);

}  // namespace robospool::edits
