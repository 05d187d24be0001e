#pragma once

#include "formats/folders/series.h"

namespace robospool::folders {

/// The values at `steps` of the episode `number`, whose series have been matched to its steps. `feature` is as one row
/// has it throughout the dataset. Throws if the episode lacks it, or has it in another form.
Column read_column(const Contents& contents, const Feature& feature, int64_t number, const StepRange& steps,
                   bool is_random_access);

}  // namespace robospool::folders
