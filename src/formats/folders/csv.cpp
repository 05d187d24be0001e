#include "formats/folders/csv.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/folders/clocks.h"
#include "model/columns.h"
#include "table/csv_text.h"
#include "table/sheet.h"

namespace robospool::folders {
namespace {

constexpr size_t kSampledRecords = 40;

struct Record {
  int64_t line = 0;
  std::vector<std::string> cells;

  /// Without the empty cells at its end.
  size_t width() const {
    return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), [](const auto& cell) { return !cell.empty(); });
  }
  /// A spreadsheet's #N/A, #DIV/0! and #NAME? are cells.
  bool is_comment() const {
    const std::string& first = cells.front();
    return first.starts_with('#') && !is_missing(first) && !first.ends_with('!') && !first.ends_with('?');
  }
};

/// With either decimal mark.
std::optional<double> number_in(std::string_view cell) {
  if (cell.starts_with('+')) cell.remove_prefix(1);
  return cell.find(',') == std::string_view::npos ? parse_number(cell) : parse_number(replaced(cell, ",", "."));
}

bool is_numeral(const std::string& cell) { return number_in(cell).has_value(); }

/// Up to `most` records that are not blank. One whose quote is never closed comes last, with no cells.
std::vector<Record> records_of(std::string_view text, char delimiter, size_t most) {
  std::vector<Record> records;
  for (int64_t line = 1; !text.empty() && records.size() < most;) {
    check_interrupt();
    const std::string_view before = text;
    auto cells = take_record(text, delimiter);
    if (!cells) {
      records.push_back({line});
      break;
    }
    if (delimiter == ' ') std::erase(*cells, "");
    if (Record record{line, std::move(*cells)}; record.width() > 0) records.push_back(std::move(record));
    line += std::ranges::count(before.substr(0, before.size() - text.size()), '\n');
  }
  return records;
}

/// The one that gives the most numbers. A comma may be a decimal mark and a space may be in any text, so they lose
/// ties.
char delimiter_of(std::string_view text) {
  char best = ',';
  std::pair<int64_t, bool> most = {0, false};
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    std::pair<int64_t, bool> numbers = {0, false};
    for (const Record& record : records_of(text, delimiter, kSampledRecords)) {
      // Cutting "1,5;2,5;3,5" at its commas leaves two numbers, and cutting a sentence at its spaces may leave some.
      if (delimiter == ' ' && !std::ranges::all_of(record.cells, is_numeral)) continue;
      numbers.first += std::ranges::count_if(record.cells, is_numeral);
      numbers.second |= record.cells.size() > 1 && delimiter != ' ';
    }
    if (numbers <= most) continue;
    most = numbers;
    best = delimiter;
  }
  return best;
}

/// pandas heads the columns of a bare array with their numbers.
bool counts_columns(const Record& record) {
  const size_t first = record.cells.front().empty() ? 1 : 0;
  for (size_t i = first; i < record.cells.size(); ++i) {
    if (record.cells[i] != std::to_string(i - first)) return false;
  }
  return record.cells.size() > 1;
}

/// Takes the header off the records, with the titles and comments above it. Empty if there is none.
std::vector<std::string> take_names(std::vector<Record>& records) {
  std::map<size_t, int64_t> widths;
  for (const Record& record : records) ++widths[record.width()];
  const size_t width =
      std::max_element(widths.rbegin(), widths.rend(), [](auto a, auto b) { return a.second < b.second; })->first;
  const auto is_data = [&](const Record& record) {
    return record.width() >= width ? !record.is_comment() && std::ranges::any_of(record.cells, is_numeral)
                                   : is_numeral(record.cells.front());
  };
  auto data = std::ranges::find_if(records, is_data);
  if (data == records.end()) data = records.begin() + 1;
  if (data != records.end() && data == records.begin() && counts_columns(*data)) ++data;
  std::vector<std::string> names;
  const Record* title = nullptr;
  for (Record& record : std::span(records.begin(), data)) {
    const bool is_comment = record.is_comment();
    if (is_comment) record.cells.front() = trimmed(record.cells.front().substr(1));
    if (is_comment && record.cells.front().empty()) record.cells.erase(record.cells.begin());
    const bool is_last = &record == &*(data - 1);
    if (record.width() < width || (!is_last && (is_comment || width == 1)) || (is_comment && !names.empty()) ||
        (is_comment && record.width() > width)) {
      if (!is_comment) title = &record;
    } else if (names.empty()) {
      names = record.cells;
    } else {
      throw Error(ErrorKind::Corrupt, "line {} has no number, and so seems to be a second header", record.line)
          .advise("Keep one line of names above the rows.");
    }
  }
  if (title != nullptr && names.empty()) {
    throw Error(ErrorKind::Corrupt, "line {} names {}, but the rows have {}", title->line,
                counted(static_cast<int64_t>(title->width()), "column"), width)
        .advise("Name each column in the header. If commas are decimal marks, put semicolons between the cells.");
  }
  records.erase(records.begin(), data);
  return names;
}

/// Refuses numbers such as 1,234 unless others in the file show that the mark parts decimals.
void require_plain_marks(const std::vector<Record>& rows, char delimiter) {
  struct Mark {
    const std::string* first = nullptr;
    int64_t line = 0;
    bool is_decimal = false;
  };
  Mark point;
  Mark comma;
  for (const Record& row : rows) {
    for (const std::string& cell : row.cells) {
      const size_t at = cell.find_first_of(".,");
      if (at == std::string::npos) continue;
      Mark& mark = cell[at] == '.' ? point : comma;
      if (mark.is_decimal || !is_numeral(cell)) continue;
      mark = {&cell, row.line, !may_group_thousands(cell, cell[at])};
    }
  }
  const bool doubts_point = point.first != nullptr && !point.is_decimal && (delimiter == ';' || comma.is_decimal);
  const bool doubts_comma = comma.first != nullptr && !comma.is_decimal;
  if (!doubts_point && !doubts_comma) return;
  const Mark& mark = doubts_comma ? comma : point;
  throw Error(ErrorKind::Corrupt, "line {}: the mark in {} may part either thousands or decimals", mark.line,
              *mark.first)
      .advise("Save it with commas between the cells, points for decimals, and no mark for thousands.");
}

/// Appends the numbers of "[1, 2.5]" or "[1.  2.5]", as Python and NumPy print them. False for any other cell.
bool take_list(std::string_view cell, std::vector<double>& numbers) {
  if (!cell.starts_with('[') || !cell.ends_with(']')) return false;
  std::string inside(cell.substr(1, cell.size() - 2));
  std::ranges::replace_if(inside, [](char letter) { return letter == ',' || letter == '\n' || letter == '\r'; }, ' ');
  for (const std::string_view word : split(inside, ' ')) {
    if (word.empty()) continue;
    const std::optional<double> number = word == "nan" ? std::optional<double>(NAN) : number_in(word);
    if (!number) return false;
    numbers.push_back(*number);
  }
  return true;
}

/// Null unless most cells are lists of numbers.
ArrayPtr lists_at(const std::vector<Record>& rows, size_t column) {
  std::vector<double> numbers;
  std::vector<int64_t> sizes;
  const Record* odd = nullptr;
  for (const Record& row : rows) {
    const int64_t before = std::ssize(numbers);
    if (take_list(row.cells[column], numbers)) {
      sizes.push_back(std::ssize(numbers) - before);
    } else if (odd == nullptr) {
      odd = &row;
    }
  }
  if (numbers.empty() || sizes.size() * 2 <= rows.size()) return nullptr;
  if (odd == nullptr) return listed(number_column(numbers), sizes);
  throw Error(ErrorKind::Corrupt, "line {}: '{}' in column {} is no list of numbers, as the others are", odd->line,
              shortened(odd->cells[column], 80), column + 1)
      .advise("Correct the cell, or delete the line if it is no sample.");
}

ArrayPtr column_at(const std::vector<Record>& rows, size_t column, const std::string& name) {
  std::vector<double> numbers;
  std::vector<int64_t> integers;
  std::string flags;
  std::vector<std::string_view> texts;
  const Record* odd = nullptr;
  size_t numerals = 0;
  size_t words = 0;
  for (const Record& row : rows) {
    const std::string& cell = row.cells[column];
    texts.emplace_back(cell);
    const std::optional<double> number = number_in(cell);
    numbers.push_back(number.value_or(NAN));
    if (number) {
      ++numerals;
      if (const auto integer = parse_integer(cell)) integers.push_back(*integer);
    } else if (!cell.empty() && !is_missing(cell)) {
      if (const auto flag = boolean_in(cell)) flags += static_cast<char>(*flag);
      if (words++ == 0) odd = &row;
    }
  }
  if (integers.size() == rows.size()) return integer_column(integers);
  if (flags.size() == rows.size()) return numbers_from_bytes(DType::Bool, bytes_of(std::move(flags)));
  if (odd == nullptr) return number_column(numbers);
  if (ArrayPtr lists = lists_at(rows, column)) return lists;
  const auto is_dressed_number = [](std::string_view cell) {
    // As "1 234,5", "1,234.5" and "(0.5)" are. A date has more marks between its digits.
    return cell.find_first_not_of("0123456789.,' ()%$-\xC2\xA0\xE2\x88\x92\x80\xAF") == std::string_view::npos &&
           cell.find('-', 2) == std::string_view::npos && std::ranges::count(cell, '.') < 2;
  };
  if (numerals < words && !is_dressed_number(odd->cells[column])) return text_column(texts);
  throw Error(ErrorKind::Corrupt, "line {}: '{}' in column {} is not a plain number", odd->line,
              shortened(odd->cells[column], 80), name.empty() ? std::to_string(column + 1) : "'" + name + "'")
      .advise("Correct the cell, or delete the line if it is no sample.");
}

std::vector<NamedColumn> columns_in(std::string text) {
  text += '\n';
  // Excel names the delimiter in a first line such as "sep=;".
  if (lower_case(text.substr(text.starts_with('"') ? 1 : 0, 4)) == "sep=") text.erase(0, text.find('\n'));
  const char delimiter = delimiter_of(text);
  std::vector<Record> rows = records_of(text, delimiter, text.size());
  if (rows.empty()) throw Error(ErrorKind::Corrupt, "it is empty");
  if (rows.back().cells.empty()) {
    throw Error(ErrorKind::Corrupt, "line {}: a quote is opened and never closed", rows.back().line);
  }
  std::vector<std::string> names = take_names(rows);
  const bool has_header = !names.empty();
  std::erase_if(rows,
                [](const Record& row) { return row.is_comment() && std::ranges::none_of(row.cells, is_numeral); });
  if (rows.empty()) throw Error(ErrorKind::Corrupt, "it has a header and no rows");
  while (!names.empty() && names.back().empty()) names.pop_back();
  if (!has_header) names.resize(rows.front().width());
  limits::check(std::ssize(names), limits::kFeatures, "the number of columns");
  for (const Record& row : rows) {
    if (row.cells.size() >= names.size() && row.width() <= names.size()) continue;
    throw Error(ErrorKind::Corrupt, "line {} has {}, where the table has {}", row.line,
                counted(std::ssize(row.cells), "cell"), counted(std::ssize(names), "column"))
        .advise(&row == &rows.back() ? "If the recording was cut short there, delete that line."
                                     : "A text that holds the delimiter goes in quotes.");
  }
  require_plain_marks(rows, delimiter);
  std::vector<NamedColumn> columns;
  for (size_t i = 0; i < names.size(); ++i) {
    const bool is_blank = std::ranges::all_of(rows, [&](const Record& row) { return row.cells[i].empty(); });
    if (has_header && names[i].empty()) {
      // A first column without a name holds the row labels that pandas and R write.
      if (i == 0 && std::ranges::count(names, "time") == 0) {
        std::vector<std::string_view> cells;
        cells.reserve(rows.size());
        for (const Record& row : rows) cells.emplace_back(row.cells[0]);
        if (const ArrayPtr labels = text_column(cells); holds_dates(labels)) columns.push_back({"time", labels});
      }
      if (is_blank || i == 0) continue;
      throw Error(ErrorKind::Corrupt, "column {} has values and no name", i + 1).advise("Name it in the header.");
    }
    if (has_header && std::ranges::count(names, names[i]) > 1) {
      throw Error(ErrorKind::Corrupt, "it has two columns '{}'", names[i]);
    }
    columns.push_back({names[i], column_at(rows, i, names[i])});
  }
  return columns;
}

}  // namespace

std::vector<NamedColumn> read_csv_columns(const Path& path) try {
  const File file(path);
  limits::check(file.size(), limits::kMetadataBytes, "the size of a table of text");
  return columns_in(decoded_text(std::string(view_of(file.read(0, file.size())))));
} catch (const Error& error) {
  if (error.kind() != ErrorKind::Usage) throw;
  throw Error(ErrorKind::Corrupt, "{}", error.cause()).advise(error.advice());
}

}  // namespace robospool::folders
