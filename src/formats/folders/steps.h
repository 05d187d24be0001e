#pragma once

#include "formats/folders/series.h"
#include "model/finding.h"

/// Decides what an episode's steps are, and which row of each series belongs to each.
namespace robospool::folders {

/// Gives each series the times that belong to it, if any do.
void find_clocks(Contents& contents, const SourceOptions& options);

/// The steps per second that its clocks or videos suggest.
std::optional<double> natural_rate(Contents& contents);

/// Row for row where the series were taken together, and else by their clocks at `rate`. A series that fits neither
/// way gets a fault.
void match_steps(Contents& contents, std::optional<double> rate, const SourceOptions& options, const Place& place,
                 Findings& findings);

/// The fault of a series that does not have a row for each of `length` steps.
Error length_mismatch(const Series& series, int64_t length, std::string_view why);

}  // namespace robospool::folders
