#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

/// The text of CSV files, as programs and spreadsheets save it.
namespace robospool {

/// As UTF-8 with \n between lines. Throws Usage for a Windows code page, since its bytes do not tell which one it is.
std::string decoded_text(std::string bytes);

/// Takes the first record off `text`, which ends in a line break. Empty if a quote is never closed.
std::optional<std::vector<std::string>> take_record(std::string_view& text, char delimiter);

/// Without spaces of any kind around it.
std::string_view without_padding(std::string_view text);

/// As much of a text as a cell keeps: no padding, no zero bytes, and \n between lines.
std::string cell_text_of(std::string_view text);

/// One record, with its line break. Null is empty, and a list or an object is JSON. Where a spreadsheet would take a
/// text for a formula, a number, a date or a boolean, or would round an integer, an apostrophe goes before it.
std::string csv_record(std::span<const Json> cells);
/// A cell without the apostrophe that csv_record() would have given it.
std::string_view without_text_mark(std::string_view cell);

/// Whether `digits` is like "1,234": one to three digits, a mark, and three more.
bool may_group_thousands(std::string_view digits, char mark);

}  // namespace robospool
