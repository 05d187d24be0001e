#include "table/csv_text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include <arrow/csv/options.h>
#include <arrow/csv/parser.h>
#include <arrow/util/utf8.h>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/text.h"
#include "table/sheet.h"

namespace robospool {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr const char* kSaveAsUtf8 = "Save it as \"CSV UTF-8\".";

std::string from_utf16(std::string_view bytes) {
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), units.size() * 2);
  if (units.front() != u'\uFEFF') {
    for (char16_t& unit : units) unit = __builtin_bswap16(unit);
  }
  const auto text = arrow::util::UTF16StringToUTF8(units);
  if (!text.ok() || bytes.size() % 2 != 0) {
    throw Error(ErrorKind::Usage, "it starts as UTF-16 text, but is damaged or cut short").advise(kSaveAsUtf8);
  }
  return *text;
}

/// Whether it has digits, and no word but those of numbers, dates and times: "007", "1e5", "3/4", "May 3", "5 pm".
bool resembles_number(std::string_view text) {
  static constexpr auto kWords =
      std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july", "august",
                                       "september", "october", "november", "december"});
  if (text.find_first_of("0123456789") == std::string_view::npos) return false;
  std::string letters = lower_case(text);
  std::ranges::replace_if(letters, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  return std::ranges::all_of(split(letters, ' '), [](std::string_view word) {
    const auto is_month = [&](std::string_view month) { return word.size() >= 3 && month.starts_with(word); };
    return word.empty() || word == "e" || word == "t" || word == "z" || word == "a" || word == "p" || word == "am" ||
           word == "pm" || std::ranges::any_of(kWords, is_month);
  });
}

/// A text that starts with apostrophes needs one more only if the rest would, so that 'tis stays as it is.
bool needs_text_mark(std::string_view text) {
  // The wide forms start a formula in East Asian versions of Excel.
  static constexpr auto kStarts = std::to_array<std::string_view>({"=", "+", "-", "@", "#", "＝", "＋", "－", "＠"});
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return text.starts_with(start); }) ||
         boolean_in(std::string(text)).has_value() || resembles_number(text);
}

std::string csv_cell(const Json& cell) {
  constexpr double kLargestInSpreadsheets = 1e15;
  if (cell.is_null()) return "";
  std::string text = cell.is_string() ? cell_text_of(cell.get_ref<const std::string&>()) : dump_json(cell);
  const bool is_rounded = cell.is_number_integer() && std::abs(cell.get<double>()) >= kLargestInSpreadsheets;
  if (is_rounded || (cell.is_string() && needs_text_mark(text))) text.insert(0, "'");
  return text.find_first_of(",;|\t\n\"") == std::string::npos ? text : '"' + replaced(text, "\"", "\"\"") + '"';
}

}  // namespace

std::string cell_text_of(std::string_view text) {
  std::string result = replaced(replaced(text, "\r\n", "\n"), "\r", "\n");
  std::erase(result, '\0');
  return std::string(without_padding(result));
}

std::string csv_record(std::span<const Json> cells) {
  std::string record;
  for (size_t i = 0; i < cells.size(); ++i) record += (i > 0 ? "," : "") + csv_cell(cells[i]);
  return record + '\n';
}

std::string_view without_text_mark(std::string_view cell) {
  return cell.starts_with('\'') && needs_text_mark(cell) ? cell.substr(1) : cell;
}

std::string_view without_padding(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    text = trimmed(text);
    if (text.starts_with(kNoBreakSpace)) text.remove_prefix(kNoBreakSpace.size());
    if (text.ends_with(kNoBreakSpace)) text.remove_suffix(kNoBreakSpace.size());
  }
  return text;
}

std::string decoded_text(std::string bytes) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    throw Error(ErrorKind::Usage, "it is a workbook, not a table of text").advise(kSaveAsUtf8);
  }
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) bytes = from_utf16(bytes);
  while (bytes.starts_with(kByteOrderMark)) bytes.erase(0, kByteOrderMark.size());
  // Python's csv module ends lines with \r\r\n on Windows, unless the file is opened with newline="".
  std::string text = replaced(replaced(replaced(bytes, "\r\r\n", "\n"), "\r\n", "\n"), "\r", "\n");
  arrow::util::InitializeUTF8();
  int64_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (arrow::util::ValidateUTF8(line) && line.find('\0') == std::string_view::npos) continue;
    throw Error(ErrorKind::Usage, "line {}: its encoding is neither UTF-8 nor UTF-16 with a byte-order mark", number)
        .advise(kSaveAsUtf8);
  }
  return text;
}

// Arrow's parser gets one record at a time, because titles and short rows do not have the header's number of cells.
std::optional<std::vector<std::string>> take_record(std::string_view& text, char delimiter) {
  auto options = arrow::csv::ParseOptions::Defaults();
  options.delimiter = delimiter;
  options.newlines_in_values = true;
  options.ignore_empty_lines = false;
  // The parser sets aside as much memory as it is given text.
  for (size_t size = text.find('\n') + 1;; size *= 2) {
    arrow::csv::BlockParser parser(options, /*num_cols=*/-1, /*first_row=*/-1, /*max_num_rows=*/1);
    uint32_t used = 0;
    if (!parser.Parse(text.substr(0, size), &used).ok() || parser.num_rows() == 0) {
      if (size >= text.size()) return std::nullopt;
      continue;
    }
    std::vector<std::string> cells;
    ok(parser.VisitLastRow([&](const uint8_t* data, uint32_t length, bool is_quoted, bool /*is_missing*/) {
      const std::string_view raw(reinterpret_cast<const char*>(data), length);
      const std::string_view cell = without_padding(raw);
      // To the parser, a quote after a space is part of the text.
      const bool has_quotes = !is_quoted && cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"');
      cells.push_back(has_quotes ? replaced(cell.substr(1, cell.size() - 2), "\"\"", "\"") : std::string(cell));
      return arrow::Status::OK();
    }));
    text.remove_prefix(used);
    return cells;
  }
}

bool may_group_thousands(std::string_view digits, char mark) {
  if (digits.starts_with('-')) digits.remove_prefix(1);
  const size_t at = digits.find(mark);
  return at >= 1 && at <= 3 && digits.size() == at + 4 && digits.front() != '0';
}

}  // namespace robospool
