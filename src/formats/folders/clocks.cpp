#include "formats/folders/clocks.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include <arrow/array/array_base.h>
#include <arrow/array/array_binary.h>
#include <arrow/util/value_parsing.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "model/columns.h"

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

struct Dates {
  /// Empty for a row that has none.
  std::vector<std::optional<int64_t>> nanoseconds;
  bool lacks_zone = false;
};

void add_date(std::string_view text, Dates& dates) {
  int64_t time = 0;
  bool has_zone = false;
  // Nanoseconds overflow in far centuries.
  const bool is_date =
      (text.starts_with("19") || text.starts_with("20")) &&
      arrow::internal::ParseTimestampISO8601(text.data(), text.size(), arrow::TimeUnit::NANO, &time, &has_zone);
  dates.nanoseconds.push_back(is_date ? std::optional(time) : std::nullopt);
  dates.lacks_zone |= is_date && !has_zone;
}

/// Has no rows for a type that cannot hold dates.
Dates dates_in(const arrow::Array& values) {
  Dates dates;
  const auto add_texts = [&](const auto& texts) {
    for (int64_t row = 0; row < texts.length(); ++row) add_date(texts.IsValid(row) ? texts.GetView(row) : "", dates);
  };
  const auto add_counts = [&](arrow::TimeUnit::type unit) {
    constexpr auto kUnits = std::to_array<int64_t>({1'000'000'000, 1'000'000, 1000, 1});
    const auto* counts = values.data()->GetValues<int64_t>(1);
    for (int64_t row = 0; row < values.length(); ++row) {
      int64_t time = 0;
      const bool is_time = values.IsValid(row) && !__builtin_mul_overflow(counts[row], kUnits.at(unit), &time);
      dates.nanoseconds.push_back(is_time ? std::optional(time) : std::nullopt);
    }
  };
  if (values.type_id() == arrow::Type::STRING) {
    add_texts(static_cast<const arrow::StringArray&>(values));
  } else if (values.type_id() == arrow::Type::LARGE_STRING) {
    add_texts(static_cast<const arrow::LargeStringArray&>(values));
  } else if (values.type_id() == arrow::Type::DURATION) {
    add_counts(static_cast<const arrow::DurationType&>(*values.type()).unit());
  } else if (values.type_id() == arrow::Type::TIMESTAMP) {
    const auto& type = static_cast<const arrow::TimestampType&>(*values.type());
    add_counts(type.unit());
    dates.lacks_zone = type.timezone().empty();
  }
  return dates;
}

Clock clock_of_dates(std::string name, const Dates& dates) {
  std::vector<int64_t> times;
  for (const std::optional<int64_t>& time : dates.nanoseconds) {
    if (!time) return {.name = std::move(name), .fault = fmt::format("row {} has no time", times.size() + 1)};
    times.push_back(*time);
  }
  Clock clock = make_clock(std::move(name), integer_column(times), 1);
  clock.lacks_zone = dates.lacks_zone;
  return clock;
}

}  // namespace

bool holds_dates(const ArrayPtr& values) {
  const auto times = dates_in(*values).nanoseconds;
  size_t changes = 0;
  for (size_t row = 1; row < times.size(); ++row) {
    if (times[row] && times[row] != times[row - 1]) ++changes;
  }
  return changes > 0 && 2 * changes >= times.size();
}

void settle_zone(Clock& clock, const Clock& other) {
  // Zones lie whole quarters of an hour from UTC, and 1 to 14 hours.
  constexpr int64_t kQuarterHour = 900'000'000'000;
  constexpr int64_t kFewestQuarters = 4;
  constexpr int64_t kMostQuarters = 56;
  const int64_t quarters =
      std::llround(static_cast<double>(other.times.front() - clock.times.front()) / static_cast<double>(kQuarterHour));
  if (std::abs(quarters) > kMostQuarters) return;
  const int64_t offset = std::abs(quarters) < kFewestQuarters ? 0 : quarters * kQuarterHour;
  for (int64_t& time : clock.times) time += offset;
  clock.lacks_zone = false;
}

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
  if (const Dates dates = dates_in(*values); !dates.nanoseconds.empty()) return clock_of_dates(std::move(name), dates);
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
