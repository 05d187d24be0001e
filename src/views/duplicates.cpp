// Finds repeats in two passes. The first hashes every episode's numbers and text. The second adds the pictures, for
// those episodes alone that share a hash.

#include "views/duplicates.h"

#include <map>
#include <set>

#include "base/progress.h"
#include "model/feature_roles.h"
#include "model/sweep.h"
#include "views/content.h"

namespace robospool {
namespace {

/// By name, so that sources may list their features in different orders.
std::map<std::string_view, size_t> content_features(const Schema& schema, std::string_view episode_column) {
  std::map<std::string_view, size_t> positions;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    const Feature& feature = schema.features[i];
    const bool names_episode = !episode_column.empty() && schema.find(episode_column) == i;
    const bool repeats_task =
        feature.name == schema.task || (is_number(feature.dtype) && has_role(feature, Role::FromTask));
    if (feature.scope == Scope::Step && !is_bookkeeping(role_of(feature)) && feature.added_for.empty() &&
        !repeats_task && !names_episode) {
      positions.emplace(feature.name, i);
    }
  }
  return positions;
}

/// Empty for an episode without steps, which is like no other.
std::optional<Digest> digest_of_episode(const EpisodeOf& which, bool with_pictures, std::string_view episode_column) {
  const Schema& schema = which.dataset->schema();
  auto features = content_features(schema, episode_column);
  std::erase_if(features, [&](const auto& entry) { return schema.features[entry.second].camera && !with_pictures; });
  ReadRequest request = request_for(schema, {}, with_pictures ? Access::Whole : Access::Sparse);
  for (const auto& [name, position] : features) request.features[position] = true;
  if (const auto task = schema.task_position()) request.features[*task] = true;

  const Episode episode = which.dataset->read(which.episode, request);
  if (episode.length == 0) return std::nullopt;
  Hasher hasher;
  hasher.add(digest_of_values(tasks_of(schema, episode)).hex());
  for (const auto& [name, position] : features) {
    const Digest digest = schema.features[position].camera
                              ? digest_of_pictures(episode.columns[position].clip)
                              : digest_of_values(meaning_of(which.dataset->info(), position, episode));
    hasher.add(name).add(digest.hex());
  }
  return hasher.digest();
}

}  // namespace

std::vector<bool> find_duplicates(const std::vector<EpisodeOf>& episodes, const ReadOptions& options) {
  std::vector<std::optional<Digest>> digests(episodes.size());
  const auto hash = [&](const std::vector<size_t>& positions, bool with_pictures) {
    if (positions.empty()) return;
    const Dataset& first = *episodes[positions.front()].dataset;
    const int threads =
        with_pictures ? threads_for_whole_episodes(first, options.resources) : options.resources.threads;
    Progress progress(with_pictures ? "Comparing pictures" : "Looking for repeats", std::ssize(positions));
    sweep(first, std::ssize(positions), threads, [&](int64_t i) {
      digests[positions[i]] =
          digest_of_episode(episodes[positions[i]], with_pictures, options.format.text("--episode-column"));
      progress.advance();
    });
  };
  std::vector<size_t> suspects(episodes.size());
  for (size_t i = 0; i < suspects.size(); ++i) suspects[i] = i;
  hash(suspects, /*with_pictures=*/false);

  std::map<std::optional<Digest>, int64_t> counts;
  for (const auto& digest : digests) ++counts[digest];
  std::erase_if(suspects, [&](size_t i) { return !digests[i] || counts[digests[i]] == 1; });
  hash(suspects, /*with_pictures=*/true);

  std::vector repeats(episodes.size(), false);
  std::set<Digest> seen;
  for (const size_t i : suspects) repeats[i] = !seen.insert(digests[i].value()).second;
  return repeats;
}

}  // namespace robospool
