#pragma once

#include "formats/folders/series.h"
#include "streams/align.h"

/// Aligns a series to the steps as a recipe's [source.align] says.
namespace robospool::folders {

/// That of the glob which matches its feature's name, the longest if several do. Hold if none does.
streams::Policy policy_of(const Series& series, const SourceOptions& options);

/// The series must have times. Throws Usage if its policy does not suit it.
void align_series(Series& series, streams::Policy policy, const streams::Grid& grid, Contents& contents);

/// Adds NAME_offsets for each series that lists all its samples: the seconds from the step to each.
void add_offsets(Contents& contents, const streams::Grid& grid);

}  // namespace robospool::folders
