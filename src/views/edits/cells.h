#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "table/sheet.h"

/// Reads the cells of an edit list, which people have typed.
namespace robospool::edits {

/// Runs `work`, and makes any Error that leaves it a mistake in this row.
template <typename Work>
decltype(auto) in_row(const Sheet& list, const Sheet::Row& row, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(ErrorKind::Usage, "{}: {}", list.place_of(row), error.cause())
        .at({.file = list.file})
        .advise(error.advice());
  }
}

std::string text_in(const Json& cell);

/// Whether a cell holds this text, as far as a table can: it loses the spaces around it, for one.
bool is_listed_as(std::string_view text, std::string_view cell);

/// The Usage error for a cell that is not what is `wanted`: "a whole number".
Error bad_cell(std::string_view column, const Json& cell, std::string_view wanted);

/// As an integer where it is a whole number that a float holds exactly.
std::optional<Json> whole_number_in(const Sheet& list, const Json& cell);

/// Where a cell can only be a boolean, people also tick it or answer it.
bool flag_in(const Sheet& list, std::string_view column, const Json& cell);

}  // namespace robospool::edits
