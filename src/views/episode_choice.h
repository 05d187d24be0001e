#pragma once

#include <string>
#include <vector>

#include "views/dataset_view.h"
#include "views/episodes.h"
#include "views/view_options.h"

/// The options that choose episodes. Episodes are counted through the sources, one source after another.
namespace robospool {

/// The sources' splits, where those of one name are one. With a --split expression, what it names in each source.
std::vector<EpisodeGroup> united_splits(const std::vector<DatasetPtr>& sources, const std::string& split);

/// A recipe's test of one source's episodes.
struct RecipeFilter {
  /// Empty if it keeps them all.
  std::string expression;
  Place place;
};

/// Follows --episodes, --drop-episodes, the `filters` (one for each source, or none), --where, --dedup and
/// --merge-splits. `splits` holds episodes, and the result the pieces of them that remain, as `pieces` has them. It
/// reads what --where and --dedup need, unless `keeper` knows their verdicts.
std::vector<EpisodeGroup> choose_pieces(const std::vector<DatasetPtr>& pieces, std::vector<EpisodeGroup> splits,
                                        const EpisodeNumbering& numbering, const ViewOptions& view,
                                        const std::vector<RecipeFilter>& filters, const ReadOptions& reading,
                                        const VerdictKeeper& keeper = {});

}  // namespace robospool
