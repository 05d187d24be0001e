#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/column_type.h"

/// Tells which columns and files hold times, and in what unit.
namespace robospool::folders {

/// The runs of letters and digits in a name, in lower case.
std::vector<std::string> words_in(std::string_view name);

/// Of "s", "ms", "us" and "ns", or their longer spellings.
std::optional<double> nanoseconds_in(std::string_view unit);

struct TimeName {
  /// What the times belong to: "wrist" for "wrist_timestamps", and empty for "timestamp".
  std::string owner;
  /// In nanoseconds, where the name says, as "time_ms" does.
  std::optional<double> unit;
};

/// Empty unless a column, array or file of this name holds times.
std::optional<TimeName> as_time_name(std::string_view name);

/// When each row of some series was taken.
struct Clock {
  /// The file and column, for messages.
  std::string name;
  /// In nanoseconds and in order. Empty if they cannot be used, and `fault` then says why.
  std::vector<int64_t> times;
  std::string fault;
  /// Whether the fault is that they do not rise, which no unit would mend.
  bool runs_backwards = false;
  /// Of the stored numbers, in nanoseconds.
  std::optional<double> unit;
  /// Whether they are dates that name no time zone. They are read as UTC.
  bool lacks_zone = false;
};

/// Whether a column has dates or durations that are fine enough to time its rows. Dates in text are those of ISO 8601.
bool holds_dates(const ArrayPtr& values);

/// Moves dates that name no zone into the one in which they start nearest to `other`, if there is such a zone.
void settle_zone(Clock& clock, const Clock& other);

/// Whether the numbers rise as times since 1970 do, which no position or command does.
bool counts_from_1970(const ArrayPtr& values);

/// Whether they rise evenly from about zero, as the times since a recording's start do. So may a position.
bool counts_from_zero(const ArrayPtr& values);

/// From scalars or dates. Without `unit`, that of numbers is taken from their size where only one makes sense.
Clock make_clock(std::string name, const ArrayPtr& values, std::optional<double> unit);

}  // namespace robospool::folders
