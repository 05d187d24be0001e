#include "views/episodes.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/ranges.h>

#include "base/text.h"
#include "model/segments.h"

namespace robospool {
namespace {

int64_t parse_position(std::string_view text, int64_t count, int64_t last_allowed) {
  const auto number = parse_integer(trimmed(text));
  if (!number) {
    throw Error(ErrorKind::Usage, "'{}' is not an episode number", text)
        .advise("Write numbers and half-open ranges, such as 0:20,31.");
  }
  const int64_t position = *number < 0 ? *number + count : *number;
  if (position < 0 || position > last_allowed) {
    throw Error(ErrorKind::Usage, "{} is out of range for {}, numbered from 0", *number, counted(count, "episode"));
  }
  return position;
}

}  // namespace

std::vector<int64_t> EpisodeNumbering::pieces_of(int64_t episode) const {
  const auto found = std::ranges::equal_range(origins, episode);
  std::vector<int64_t> pieces(found.size());
  std::iota(pieces.begin(), pieces.end(), found.begin() - origins.begin());
  return pieces;
}

std::vector<EpisodeGroup> groups_of(const Dataset& dataset) {
  std::vector<EpisodeGroup> groups;
  int64_t first = 0;
  for (const Split& split : dataset.info().splits) {
    std::vector<int64_t> episodes(split.episodes.value());
    std::iota(episodes.begin(), episodes.end(), first);
    first += *split.episodes;
    groups.push_back({split.name, std::move(episodes)});
  }
  return groups;
}

EpisodeGroup& group_named(std::vector<EpisodeGroup>& groups, const std::string& name) {
  const auto found = std::ranges::find(groups, name, &EpisodeGroup::name);
  return found != groups.end() ? *found : groups.emplace_back(EpisodeGroup{name});
}

DatasetPtr select_episodes(DatasetPtr source, const std::vector<EpisodeGroup>& groups) {
  DatasetInfo info = source->info();
  info.splits.clear();
  info.bytes = 0;
  const std::vector<int64_t> shard_starts = source->info().shard_starts();
  std::vector<Segment> segments;
  for (const EpisodeGroup& group : groups) {
    if (group.episodes.empty()) continue;
    Split& split = info.splits.emplace_back(Split{.name = group.name, .episodes = std::ssize(group.episodes)});
    // Neighbours from one shard stay a shard, so that jobs go on reading files in order.
    auto shard = shard_starts.begin();
    for (const int64_t episode : group.episodes) {
      const auto before = std::exchange(shard, std::ranges::upper_bound(shard_starts, episode));
      if (shard != before) split.shard_episodes.push_back(0);
      ++split.shard_episodes.back();
      *info.bytes += source->extent(episode).bytes;
      segments.push_back({0, episode});
    }
  }
  if (std::ssize(segments) < source->size()) info.keep_unused_tasks = false;
  return join_segments(std::move(info), {std::move(source)}, std::move(segments));
}

std::vector<int64_t> episodes_in(const std::vector<EpisodeGroup>& groups) {
  std::vector<int64_t> episodes;
  for (const EpisodeGroup& group : groups) std::ranges::copy(group.episodes, std::back_inserter(episodes));
  return episodes;
}

std::vector<int64_t> parse_episode_list(std::string_view text, int64_t count) {
  std::vector<int64_t> positions;
  for (std::string_view item : split(text, ',')) {
    item = trimmed(item);
    if (item.starts_with('[')) item.remove_prefix(1);
    if (item.ends_with(']')) item.remove_suffix(1);
    const size_t colon = item.find(':');
    if (colon == std::string_view::npos) {
      positions.push_back(parse_position(item, count, count - 1));
      continue;
    }
    const auto bound = [&](std::string_view side, int64_t otherwise) {
      return trimmed(side).empty() ? otherwise : parse_position(side, count, count);
    };
    const int64_t first = bound(item.substr(0, colon), 0);
    const int64_t end = bound(item.substr(colon + 1), count);
    if (first >= end) {
      throw Error(ErrorKind::Usage, "the range {} holds no episode", item).advise("A range A:B stops before B.");
    }
    for (int64_t position = first; position < end; ++position) positions.push_back(position);
  }
  return positions;
}

std::string format_episode_list(std::span<const int64_t> positions) {
  std::vector<std::string> items;
  for (size_t first = 0, end = 0; first < positions.size(); first = end) {
    end = first + 1;
    while (end < positions.size() && positions[end] == positions[end - 1] + 1) ++end;
    if (end - first == 2) --end;
    items.push_back(end - first == 1 ? std::to_string(positions[first])
                                     : fmt::format("{}:{}", positions[first], positions[end - 1] + 1));
  }
  return fmt::to_string(fmt::join(items, ","));
}

}  // namespace robospool
