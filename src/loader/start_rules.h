#pragma once

#include <optional>

#include "jobs/index.h"
#include "loader/batch_options.h"
#include "loader/start_table.h"

namespace robospool {

/// The steps that all of the source's rules allow, with their weights. None if it has neither rules nor weights.
/// It reads the features that they name. Where damage is skipped, an episode that cannot be read gives no start, and
/// is added to `lengths.damage`. Throws Usage.
std::optional<StartTable> find_starts(const Source& source, const BatchOptions& options, EpisodeLengths& lengths,
                                      int threads);

}  // namespace robospool
