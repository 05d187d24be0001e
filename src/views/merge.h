#pragma once

#include <string_view>
#include <vector>

#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

/// The sources' episodes one after another, as one split, under one schema and one task table.
/// Where they cannot be one dataset, a Usage error lists every reason with the option that settles it.
/// `consumer` is the format that the result is bound for, if any: pictures take the coding of a source in that format.
DatasetPtr merge_datasets(const std::vector<DatasetPtr>& originals, std::string_view consumer, Findings& findings);

/// The source's episodes as they are to be appended to `existing`, in the schema that WriteSpec::existing describes.
/// The splits are the source's, and the credits those of both. A camera has the existing coding, and is marked as recut
/// if its clips come in another. Mismatches are refused as in a merge.
DatasetPtr fit_to(DatasetPtr source, const DatasetInfo& existing, Findings& findings);

/// Throws Usage if the numbers of a few episodes clearly show that an action is a target in one of these datasets and a
/// change in another. `verb` is "merged" or "appended".
void require_like_actions(const std::vector<const Dataset*>& datasets, std::string_view verb);

/// Makes the episode numbers and row numbers count through each split, as they must once sources that each counted from
/// 0 are merged, or an episode is cut in several. Where the lengths are not known without reading, row numbers go.
DatasetPtr renumber_episodes(DatasetPtr source);

}  // namespace robospool
