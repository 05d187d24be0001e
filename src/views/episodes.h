#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/dataset.h"

namespace robospool {

/// A split to be, and the source's episodes in it.
struct EpisodeGroup {
  std::string name;
  std::vector<int64_t> episodes;

  bool operator==(const EpisodeGroup&) const = default;
};

/// What the user's episode numbers stand for. Episodes are counted through the sources, one source after another. An
/// edit list turns each episode into any number of pieces, which are counted in the same way.
struct EpisodeNumbering {
  /// The episode of each number: the chosen splits in order, before any filter.
  std::vector<int64_t> episodes;
  /// The episode of each piece, which never decreases.
  std::vector<int64_t> origins;

  std::vector<int64_t> pieces_of(int64_t episode) const;
};

/// The dataset's splits as they are.
std::vector<EpisodeGroup> groups_of(const Dataset& dataset);

/// The group with this name, added at the end if there is none.
EpisodeGroup& group_named(std::vector<EpisodeGroup>& groups, const std::string& name);

/// These episodes in these splits. They may repeat and come in any order. A group with none is left out.
DatasetPtr select_episodes(DatasetPtr source, const std::vector<EpisodeGroup>& groups);

/// The groups' episodes, one group after another.
std::vector<int64_t> episodes_in(const std::vector<EpisodeGroup>& groups);

/// The positions that "0:20,31,-2:" names among `count` episodes, in the order written. Ranges are half-open.
std::vector<int64_t> parse_episode_list(std::string_view text, int64_t count);
/// The reverse.
std::string format_episode_list(std::span<const int64_t> positions);

}  // namespace robospool
