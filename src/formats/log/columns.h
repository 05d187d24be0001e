#pragma once

#include "formats/log/chosen_stream.h"

/// A stream's values at the steps of a grid.
namespace robospool::logs {

ArrayPtr numbers_at(const streams::Grid& grid, const ChosenStream& stream, const RecordingIndex& recording,
                    const Numbers& numbers);

/// For Policy::All: the seconds from each step to each of its samples, which are 0 or less.
ArrayPtr sample_times_at(const streams::Grid& grid, const Track& track);

/// Steps before the first text have that text.
ArrayPtr texts_at(const streams::Grid& grid, const Track& track, streams::Policy policy);

/// Stills and packets are read from the log when they are asked for. Throws Corrupt where a lost packet leaves steps
/// without a recent picture.
Clip frames_at(const streams::Grid& grid, const ChosenStream& stream, const RecordingIndex& recording);

}  // namespace robospool::logs
