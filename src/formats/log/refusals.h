#pragma once

#include "formats/log/choice.h"

/// Says why logs give no episode, and what would make them.
namespace robospool::logs {

/// Where no topic becomes a feature.
Error nothing_to_read(std::span<const RecordingIndex> recordings, const Settings& settings);

/// Where the chosen streams have no step in common.
Error without_overlap(const RecordingIndex& recording, const Choice& choice, double fps);

}  // namespace robospool::logs
