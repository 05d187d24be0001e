#include "table/csv_text.h"

#include <cstring>

#include <arrow/csv/options.h>
#include <arrow/csv/parser.h>
#include <arrow/util/utf8.h>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/text.h"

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

}  // namespace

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
