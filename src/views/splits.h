#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "views/episodes.h"

/// Choosing among splits, and making new ones.
namespace robospool {

/// The episodes that one of TFDS's split expressions names, with TFDS's rounding: "train", "train[2:5]", "train[:25%]",
/// "train[1:3shard]", "train+test[-3:]", "all". They form one split, named as the first term ("train" for "all").
/// `groups` has the episodes of each of `splits`.
EpisodeGroup resolve_split(const std::vector<Split>& splits, const std::vector<EpisodeGroup>& groups,
                           std::string_view expression);

/// The name in each term of such an expression.
std::vector<std::string> splits_named(std::string_view expression);

/// Moves pieces into other splits. Each rule is "NAME=10%", "NAME=0.1" or "NAME=LIST". A share is drawn from what the
/// lists leave of `train`, or else of the first split; the same seed draws the same episodes on any machine.
/// `takes` has the stored episode of each piece. A share counts and moves whole takes, so that no recording ends up on
/// both sides.
std::vector<EpisodeGroup> make_splits(std::vector<EpisodeGroup> groups, const std::vector<std::string>& rules,
                                      const EpisodeNumbering& numbering, const std::vector<int64_t>& takes,
                                      int64_t seed);

}  // namespace robospool
