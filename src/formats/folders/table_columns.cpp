#include "formats/folders/table_columns.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <arrow/array/array_base.h>

#include "base/text.h"
#include "formats/folders/clocks.h"
#include "model/columns.h"
#include "model/customary_names.h"

namespace robospool::folders {

std::optional<std::pair<std::string, int64_t>> indexed_name(std::string_view name) {
  if (name.ends_with(']')) name.remove_suffix(1);
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  const std::optional<int64_t> index = parse_integer(name.substr(digits));
  if (!index) return std::nullopt;
  name = name.substr(0, digits);
  return std::pair(std::string(name.substr(0, name.find_last_not_of("_.[ /") + 1)), *index);
}

bool is_bookkeeping(const std::string& name) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"index", "idx", "seq", "frame_number", "frame_num", "dt", "reward", "done", "success", "terminal", "terminated",
       "truncated", "is_first", "is_last", "is_terminal"});
  const std::string lowered = lower_case(name);
  return std::ranges::count(kNames, lowered) > 0 || lowered.ends_with("header.seq") ||
         lowered.ends_with("header.frame_id") || std::ranges::count(kCounterNames, lowered) > 0 ||
         std::ranges::count(kEpisodeNames, lowered) > 0;
}

ArrayPtr side_by_side(const std::vector<const NamedColumn*>& columns) {
  const int64_t rows = length_of(columns.front()->values);
  std::vector<double> numbers(rows * columns.size());
  DType dtype = DType::Float32;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (describe_type(columns[i]->values->type()).dtype != DType::Float32) dtype = DType::Float64;
    const std::vector<double> column = numbers_as_doubles(columns[i]->values);
    for (int64_t row = 0; row < rows; ++row) numbers[row * columns.size() + i] = column[row];
  }
  return shaped(number_column(numbers, dtype), {std::ssize(columns)}, rows);
}

void join_split_times(std::vector<NamedColumn>& columns) {
  static constexpr auto kPairs = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"sec", "nanosec"}, {"sec", "nsec"}, {"secs", "nsecs"}});
  const auto is_whole = [](const NamedColumn& column) {
    const auto [dtype, shape] = describe_type(column.values->type());
    return is_integer(dtype) && shape.empty() && column.values->null_count() == 0;
  };
  for (size_t i = 0; i + 1 < columns.size(); ++i) {
    for (const auto& [whole, part] : kPairs) {
      if (!columns[i].name.ends_with(whole) || !is_whole(columns[i]) || !is_whole(columns[i + 1])) continue;
      const std::string prefix = columns[i].name.substr(0, columns[i].name.size() - whole.size());
      const std::string name = prefix.empty() ? "time_ns" : prefix + "ns";
      if (columns[i + 1].name != prefix + std::string(part) || !as_time_name(name)) continue;
      std::vector<int64_t> times = numbers_as_integers(columns[i].values);
      const std::vector<int64_t> parts = numbers_as_integers(columns[i + 1].values);
      for (size_t row = 0; row < times.size(); ++row) {
        if (__builtin_mul_overflow(times[row], int64_t{1'000'000'000}, &times[row]) ||
            __builtin_add_overflow(times[row], parts[row], &times[row])) {
          throw Error(ErrorKind::Corrupt, "row {} of '{}' is too large for a time in seconds", row + 1,
                      columns[i].name);
        }
      }
      columns[i] = {name, integer_column(times)};
      columns.erase(columns.begin() + static_cast<int64_t>(i) + 1);
      break;
    }
  }
}

void require_counted_order(const NamedColumn& column) {
  if (std::ranges::count(kCounterNames, lower_case(column.name)) == 0) return;
  const auto [dtype, shape] = describe_type(column.values->type());
  if (!is_number(dtype) || !shape.empty()) return;
  std::vector<double> counts = numbers_as_doubles(column.values);
  const auto stray = std::ranges::is_sorted_until(counts) - counts.begin();
  if (stray == std::ssize(counts) || !std::ranges::all_of(counts, [](double one) { return std::isfinite(one); }))
    return;
  // A counter that wraps or restarts leaves gaps or repeats.
  std::ranges::sort(counts);
  if (std::ranges::adjacent_find(counts, [](double one, double next) { return next != one + 1; }) != counts.end())
    return;
  throw Error(ErrorKind::Corrupt, "from row {} on, its rows are out of the order of '{}'", stray + 1, column.name)
      .advise("Sort the table by that column.");
}

}  // namespace robospool::folders
