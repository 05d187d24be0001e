#pragma once

#include <optional>
#include <utility>

#include "formats/folders/csv.h"

/// What the names of a table's columns say of them.
namespace robospool::folders {

/// "q" and 3 for "q3", "q_3", "q.3" and "q[3]". The name is empty for "3".
std::optional<std::pair<std::string, int64_t>> indexed_name(std::string_view name);

/// Whether a column counts rows or tells an outcome, and so is no part of an action or a state.
bool is_bookkeeping(const std::string& name);

ArrayPtr side_by_side(const std::vector<const NamedColumn*>& columns);

/// ROS keeps a time as seconds and nanoseconds. Each such pair of columns becomes one, in nanoseconds.
void join_split_times(std::vector<NamedColumn>& columns);

/// Throws if `column` counts the rows, and they are in another order, as after sorting in a spreadsheet.
void require_counted_order(const NamedColumn& column);

}  // namespace robospool::folders
