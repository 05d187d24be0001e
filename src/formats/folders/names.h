#pragma once

#include "formats/folders/series.h"

namespace robospool::folders {

/// Gives each series its feature's name. With `names_tables`, that starts with its table's.
void name_features(Contents& contents, const EpisodeFiles& episode, bool names_tables);

}  // namespace robospool::folders
