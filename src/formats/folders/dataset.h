#pragma once

#include "arrays/file_set.h"
#include "formats/folders/listing.h"
#include "model/format.h"

namespace robospool::folders {

/// Reads every episode's tables and the indexes of its videos once, to find the lengths and features. Damage costs only
/// the episode that has it, and a series that does not fit only its feature.
DatasetPtr open_episodes(const Path& root, Listing listing, const SourceOptions& source, arrays::FileSet::Opener opener,
                         const ReadOptions& options);

}  // namespace robospool::folders
