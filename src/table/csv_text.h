#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The text of CSV files, as programs and spreadsheets save it.
namespace robospool {

/// As UTF-8 with \n between lines. Throws Usage for a Windows code page, since its bytes do not tell which one it is.
std::string decoded_text(std::string bytes);

/// Takes the first record off `text`, which ends in a line break. Empty if a quote is never closed.
std::optional<std::vector<std::string>> take_record(std::string_view& text, char delimiter);

/// Without spaces of any kind around it.
std::string_view without_padding(std::string_view text);

/// Whether `digits` is like "1,234": one to three digits, a mark, and three more.
bool may_group_thousands(std::string_view digits, char mark);

}  // namespace robospool
