#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "arrays/layout.h"

/// How many steps a group has, where its arrays have different numbers of rows.
namespace robospool::arrays {

struct RowCount {
  /// From the episode's group.
  std::string path;
  int64_t rows = 0;
};

bool holds_actions(std::string_view path);
/// Whether it holds actions, or the rewards or flags that follow each one. Such an array has no final row.
bool has_row_for_each_action(std::string_view path);

/// The length that most arrays agree with, and in a tie that of the actions. An observation with one row more than the
/// actions agrees with them, and an array of one row has no say. Zero without arrays.
int64_t count_steps(std::span<const RowCount> arrays);

/// Where the group's last episode ends, or without `ends` what its arrays agree on, unless a recipe has said to cut or
/// to pad them. Zero without arrays.
int64_t count_rows(std::span<const RowCount> arrays, std::span<const int64_t> ends, ArrayLayout::Uneven uneven);

}  // namespace robospool::arrays
