#include "formats/folders/clocks.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include <arrow/array/array_base.h>
#include <fmt/ranges.h>

#include "model/columns.h"
#include "table/sheet.h"

namespace robospool::folders {
namespace {

constexpr double kLatestTime = 0x1p62;

/// Words that tell which clock a time is from, not what it belongs to.
constexpr auto kClockWords = std::to_array<std::string_view>(
    {"wall", "clock", "ros", "sim", "simulation", "unix", "epoch", "utc", "system", "sys", "host", "monotonic",
     "elapsed", "relative", "rel", "absolute", "abs", "receive", "recv"});

double mean_gap(const std::vector<double>& values) {
  return (values.back() - values.front()) / static_cast<double>(std::max<size_t>(values.size() - 1, 1));
}

/// Times that count from 1970 tell their unit by their size.
std::optional<double> unit_since_1970(const std::vector<double>& values) {
  const double gap = mean_gap(values);
  for (const double unit : {1e9, 1e6, 1e3, 1.0}) {
    const double start = values.front() * unit;
    if (start >= 1e18 && start < 4e18 && gap * unit <= 1e10) return unit;
  }
  return std::nullopt;
}

/// A step of less than one is a fraction of a second. Other whole numbers may as well be milliseconds as microseconds,
/// or count frames.
std::optional<double> evident_unit(const std::vector<double>& values) {
  if (const auto unit = unit_since_1970(values)) return unit;
  return mean_gap(values) < 1 ? std::optional(1e9) : std::nullopt;
}

}  // namespace

bool counts_from_1970(const ArrayPtr& values) {
  const std::vector<double> numbers = numbers_as_doubles(values);
  return numbers.size() > 1 && numbers.back() > numbers.front() && unit_since_1970(numbers);
}

bool counts_from_zero(const ArrayPtr& values) {
  constexpr size_t kFewestRows = 3;
  const std::vector<double> numbers = numbers_as_doubles(values);
  if (numbers.size() < kFewestRows) return false;
  const double gap = mean_gap(numbers);
  size_t even = 0;
  for (size_t row = 1; row < numbers.size(); ++row) {
    if (!(numbers[row] > numbers[row - 1])) return false;
    if (std::abs(numbers[row] - numbers[row - 1] - gap) < gap / 2) ++even;
  }
  return numbers.front() >= 0 && numbers.front() <= 2 * gap && 4 * even >= 3 * (numbers.size() - 1);
}

std::vector<std::string> words_in(std::string_view name) {
  std::vector<std::string> words(1);
  for (const char letter : lower_case(name)) {
    if (std::isalnum(static_cast<uint8_t>(letter)) != 0 || static_cast<uint8_t>(letter) > 127) {
      words.back() += letter;
    } else {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

std::optional<double> nanoseconds_in(std::string_view unit) {
  static constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({{"s", 1e9},
                                                                                     {"sec", 1e9},
                                                                                     {"secs", 1e9},
                                                                                     {"seconds", 1e9},
                                                                                     {"ms", 1e6},
                                                                                     {"msec", 1e6},
                                                                                     {"millis", 1e6},
                                                                                     {"us", 1e3},
                                                                                     {"usec", 1e3},
                                                                                     {"ns", 1},
                                                                                     {"nsec", 1}});
  for (const auto& [name, nanoseconds] : kUnits) {
    if (unit == name) return nanoseconds;
  }
  return std::nullopt;
}

std::optional<TimeName> as_time_name(std::string_view name) {
  std::vector<std::string> words = words_in(name);
  const std::optional<double> unit = words.size() > 1 ? nanoseconds_in(words.back()) : std::nullopt;
  if (unit) words.pop_back();
  const bool has_time = std::ranges::count(words, "time") > 0;
  const auto names_clock = [](const std::string& word) {
    return word == "time" || std::ranges::count(kClockWords, word) > 0;
  };
  if (has_time ? std::ranges::all_of(words, names_clock) : words == std::vector<std::string>{"elapsed"}) {
    return TimeName{"", unit};
  }
  if (words.empty()) return std::nullopt;
  const std::string last = words.back();
  words.pop_back();
  // An `exposure_time` is no clock.
  const bool is_time = last == "timestamp" || last == "timestamps" || last == "stamp" || last == "stamps" ||
                       last == "times" || (words.empty() && (last == "t" || last == "ts"));
  if (!is_time) return std::nullopt;
  if (words == std::vector<std::string>{"time"}) words.clear();
  return TimeName{fmt::format("{}", fmt::join(words, "_")), unit};
}

Clock make_clock(std::string name, const ArrayPtr& values, std::optional<double> unit) {
  Clock clock{std::move(name)};
  const std::vector<double> numbers = numbers_as_doubles(values);
  for (size_t row = 0; row < numbers.size() && clock.fault.empty(); ++row) {
    if (!std::isfinite(numbers[row])) clock.fault = fmt::format("row {} has no time", row + 1);
    clock.runs_backwards = row > 0 && numbers[row] < numbers[row - 1];
    if (clock.runs_backwards) clock.fault = fmt::format("time runs backwards at row {}", row + 1);
  }
  if (!clock.fault.empty() || numbers.empty()) return clock;
  if (!unit) unit = evident_unit(numbers);
  clock.unit = unit;
  if (numbers.size() > 1 && numbers.front() == numbers.back()) {
    clock.fault = "every row has the same time";
  } else if (!unit) {
    clock.fault =
        "nothing tells their unit, which a recipe's [source] can give as time_unit = \"ms\", \"us\" or \"ns\"";
  } else if (std::max(-numbers.front(), numbers.back()) * *unit >= kLatestTime) {
    clock.fault = "they are too large for their unit";
  } else if (is_integer(describe_type(values->type()).dtype)) {
    clock.times = numbers_as_integers(values);
    for (int64_t& time : clock.times) time *= std::llround(*unit);
  } else {
    for (const double number : numbers) {
      const double whole = std::floor(number);
      clock.times.push_back(std::llround(whole) * std::llround(*unit) + std::llround((number - whole) * *unit));
    }
  }
  return clock;
}

}  // namespace robospool::folders
