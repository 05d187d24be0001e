#include "views/splits.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/hash.h"
#include "base/text.h"

namespace robospool {
namespace {

enum class Unit { Episode, Percent, Shard };

struct Bound {
  std::optional<double> value;
  std::optional<Unit> unit;
};

Error bad_slice(std::string_view term, std::string_view cause) {
  return Error(ErrorKind::Usage, "cannot take the split '{}': {}", term, cause)
      .advise("Slices look like train[2:5], train[-3:], train[:25%] and train[1:3shard].");
}

Bound parse_bound(std::string_view text, std::string_view term) {
  Bound bound;
  for (const auto& [suffix, unit] : {std::pair{std::string_view("%"), Unit::Percent}, {"shard", Unit::Shard}}) {
    if (!text.ends_with(suffix)) continue;
    text.remove_suffix(suffix.size());
    bound.unit = unit;
  }
  if (text.empty() && !bound.unit) return bound;
  bound.value = parse_number(replaced(text, "_", ""));
  if (!bound.value || !std::isfinite(*bound.value)) throw bad_slice(term, fmt::format("'{}' is not a number", text));
  return bound;
}

/// A bound as a number of episodes from the start of the split.
int64_t resolve_bound(double value, Unit unit, const Split& split, std::string_view term) {
  const int64_t episodes = split.episodes.value();
  const auto shards = static_cast<int64_t>(split.shard_episodes.size());
  if (unit == Unit::Shard && shards == 0) throw bad_slice(term, "this dataset's files do not hold whole episodes");
  const int64_t range = unit == Unit::Percent ? 100 : unit == Unit::Shard ? shards : episodes;
  if (unit == Unit::Shard) value = std::clamp<double>(value, -range, range);
  if (std::abs(value) > range) throw bad_slice(term, fmt::format("{} is beyond its end, {}", value, range));
  if (unit == Unit::Percent) {
    // Halves go to the even neighbour, as in Python.
    const auto position = static_cast<int64_t>(std::nearbyint(value * episodes / 100));
    return position < 0 ? position + episodes : position;
  }
  if (value != std::floor(value)) throw bad_slice(term, fmt::format("{} is not a whole number", value));
  const int64_t position = static_cast<int64_t>(value) + (value < 0 ? range : 0);
  if (unit == Unit::Episode) return position;
  return std::accumulate(split.shard_episodes.begin(), split.shard_episodes.begin() + position, int64_t{0});
}

std::pair<int64_t, int64_t> resolve_slice(std::string_view slice, const Split& split, std::string_view term) {
  const auto sides = robospool::split(slice, ':');
  const Bound from = parse_bound(sides.front(), term);
  Bound to = parse_bound(sides.back(), term);
  if (sides.size() == 1 && from.unit == Unit::Shard) {
    to.value = *from.value == -1 ? std::nullopt : std::optional(*from.value + 1);
  } else if (sides.size() != 2) {
    throw bad_slice(term, "a slice has two sides");
  }
  if (from.unit && to.unit && from.unit != to.unit) throw bad_slice(term, "its sides have different units");
  const Unit unit = from.unit.value_or(to.unit.value_or(Unit::Episode));
  const int64_t first = from.value ? resolve_bound(*from.value, unit, split, term) : 0;
  const int64_t end = to.value ? resolve_bound(*to.value, unit, split, term) : split.episodes.value();
  return {first, std::max(first, end)};
}

size_t find_split(const std::vector<Split>& splits, std::string_view name) {
  const auto found = std::ranges::find(splits, name, &Split::name);
  if (found != splits.end()) return found - splits.begin();
  std::string names;
  for (const Split& split : splits) names += (names.empty() ? "" : ", ") + split.name;
  throw Error(ErrorKind::Usage, "there is no split '{}'", name).advise("The splits are: " + names);
}

constexpr double kShareSlack = 1e-9;

struct SplitRule {
  std::string name;
  std::string list;
  std::optional<double> share;
};

/// The split that an episode moves to.
using Moves = std::map<int64_t, std::string>;

SplitRule parse_split_rule(const std::string& text) {
  const size_t equals = text.find('=');
  SplitRule rule{text.substr(0, equals), equals == std::string::npos ? "" : text.substr(equals + 1)};
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (rule.name.empty() || rule.list.empty() || !std::ranges::all_of(rule.name, is_plain)) {
    throw Error(ErrorKind::Usage, "--make-split cannot take '{}'", text)
        .advise("Write a name of letters, digits and _, and a share or a list: val=10%, val=0.1, test=0:5,9.");
  }
  const bool is_percent = rule.list.ends_with('%');
  if (!is_percent && rule.list.find('.') == std::string::npos) return rule;
  rule.share = parse_number(rule.list.substr(0, rule.list.find('%'))).value_or(0) / (is_percent ? 100 : 1);
  if (!(*rule.share > 0 && *rule.share <= 1)) {
    throw Error(ErrorKind::Usage, "a share is above 0 and at most 1, or 100%, not {}", rule.list);
  }
  return rule;
}

void move_listed(const SplitRule& rule, const EpisodeNumbering& numbering, Moves& moves) {
  for (const int64_t number : parse_episode_list(rule.list, std::ssize(numbering.episodes))) {
    for (const int64_t piece : numbering.pieces_of(numbering.episodes[number])) {
      const std::string& split = moves.try_emplace(piece, rule.name).first->second;
      if (split != rule.name) {
        throw Error(ErrorKind::Usage, "episode {} is listed for both {} and {}", number, split, rule.name);
      }
    }
  }
}

void move_shares(const std::vector<SplitRule>& rules, const EpisodeGroup& pool, const std::vector<int64_t>& takes,
                 int64_t seed, Moves& moves) {
  std::map<std::pair<Digest, int64_t>, std::vector<int64_t>> shuffled;
  for (const int64_t piece : pool.episodes) {
    const int64_t take = takes[piece];
    if (!moves.contains(piece)) shuffled[{Hasher().add(seed).add(take).digest(), take}].push_back(piece);
  }
  // Rounding the running total lets shares that add up to one leave nothing over.
  double total = 0;
  int64_t drawn = 0;
  auto next = shuffled.begin();
  for (const SplitRule& rule : rules) {
    total += rule.share.value_or(0);
    if (total > 1 + kShareSlack) throw Error(ErrorKind::Usage, "the shares of --make-split add up to over 100%");
    for (; drawn < std::llround(total * static_cast<double>(shuffled.size())); ++drawn) {
      for (const int64_t piece : next++->second) moves[piece] = rule.name;
    }
  }
  const auto shares_pool = [&](const SplitRule& rule) { return rule.share && rule.name == pool.name; };
  if (std::ranges::any_of(rules, shares_pool) && total < 1 - kShareSlack) {
    throw Error(ErrorKind::Usage, "the shares add up to {:g}%, and the rest would stay in {} too", total * 100,
                pool.name)
        .advise("Leave out the share of that split, or make them add up to 100%.");
  }
}

}  // namespace

EpisodeGroup resolve_split(const std::vector<Split>& splits, const std::vector<EpisodeGroup>& groups,
                           std::string_view expression) {
  const std::string compact = replaced(expression, " ", "");
  EpisodeGroup result;
  for (const std::string_view term : split(compact, '+')) {
    if (term == "all" && std::ranges::count(splits, term, &Split::name) == 0) {
      for (const EpisodeGroup& group : groups) std::ranges::copy(group.episodes, std::back_inserter(result.episodes));
      if (result.name.empty()) result.name = "train";
      continue;
    }
    const size_t bracket = term.find('[');
    const size_t position = find_split(splits, term.substr(0, bracket));
    std::pair<int64_t, int64_t> range = {0, splits[position].episodes.value()};
    if (bracket != std::string_view::npos) {
      if (!term.ends_with(']')) throw bad_slice(term, "the bracket is not closed");
      range = resolve_slice(term.substr(bracket + 1, term.size() - bracket - 2), splits[position], term);
    }
    const std::vector<int64_t>& episodes = groups[position].episodes;
    result.episodes.insert(result.episodes.end(), episodes.begin() + range.first, episodes.begin() + range.second);
    if (result.name.empty()) result.name = splits[position].name;
  }
  if (result.episodes.empty() && compact.ends_with(']')) throw bad_slice(compact, "it holds no episode");
  return result;
}

std::vector<std::string> splits_named(std::string_view expression) {
  const std::string compact = replaced(expression, " ", "");
  std::vector<std::string> names;
  for (const std::string_view term : split(compact, '+')) names.emplace_back(term.substr(0, term.find('[')));
  return names;
}

std::vector<EpisodeGroup> make_splits(std::vector<EpisodeGroup> groups, const std::vector<std::string>& rules,
                                      const EpisodeNumbering& numbering, const std::vector<int64_t>& takes,
                                      int64_t seed) {
  if (groups.empty()) return groups;
  std::vector<SplitRule> parsed;
  Moves moves;
  for (const std::string& text : rules) {
    const SplitRule& rule = parsed.emplace_back(parse_split_rule(text));
    if (!rule.share) move_listed(rule, numbering, moves);
    group_named(groups, rule.name);
  }
  const auto is_train = [](const EpisodeGroup& group) { return group.name == "train" && !group.episodes.empty(); };
  const auto train = std::ranges::find_if(groups, is_train);
  move_shares(parsed, train != groups.end() ? *train : groups.front(), takes, seed, moves);

  std::vector<EpisodeGroup> result;
  result.reserve(groups.size());
  for (const EpisodeGroup& group : groups) result.push_back({group.name});
  for (const EpisodeGroup& group : groups) {
    for (const int64_t episode : group.episodes) {
      const auto move = moves.find(episode);
      group_named(result, move == moves.end() ? group.name : move->second).episodes.push_back(episode);
    }
  }
  for (const SplitRule& rule : parsed) {
    if (!group_named(result, rule.name).episodes.empty()) continue;
    throw Error(ErrorKind::Usage, "--make-split {}={} takes no episode", rule.name, rule.list)
        .advise("Give it a larger share, or episodes that no filter drops.");
  }
  return result;
}

}  // namespace robospool
