#pragma once

#include "model/examination.h"

namespace robospool::rlds {

/// Checks each episode as it is read, which spares a pass over the shards. Wrong `is_first` and `is_last` flags are
/// reported. Reading throws for a picture that is not of its declared size: any picture under Access::Whole, else each
/// camera's first.
DatasetPtr with_episode_checks(DatasetPtr source, std::shared_ptr<Findings> findings);

}  // namespace robospool::rlds
