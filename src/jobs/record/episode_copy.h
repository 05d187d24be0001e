#pragma once

#include <cstdint>

#include "jobs/record/outline.h"
#include "model/segments.h"

namespace robospool {

struct EpisodeCopy {
  DatasetInfo info;
  Episode episode;
};

/// An episode of another dataset as a recording saves it. It has the outline's features, then those annotations of the
/// `existing` dataset, if there is one, that only a copy can supply, such as language columns, and then its own further
/// fields. `given` are values that replace its own, by their positions in the outline.
EpisodeCopy copy_for(const Outline& outline, const Schema* existing, const DatasetPtr& source, int64_t episode,
                     const Overrides& given);

}  // namespace robospool
