#include "views/dataset_view.h"

#include <algorithm>
#include <numeric>

#include "base/hash.h"
#include "base/text.h"
#include "views/episodes.h"
#include "views/recipe/apply.h"

namespace robospool {
namespace {

/// The episodes, each in the split that it has in `dataset`.
std::vector<EpisodeGroup> in_their_splits(const Dataset& dataset, const std::vector<int64_t>& episodes) {
  const std::vector<Split>& splits = dataset.info().splits;
  std::vector<int64_t> ends;
  ends.reserve(splits.size());
  for (const Split& split : splits) ends.push_back((ends.empty() ? 0 : ends.back()) + split.episodes.value());
  std::vector<EpisodeGroup> groups;
  for (const int64_t episode : episodes) {
    if (episode < 0 || ends.empty() || episode >= ends.back()) {
      throw Error(ErrorKind::Usage, "{} is out of range for {}, numbered from 0", episode,
                  counted(dataset.size(), "episode"));
    }
    const std::string& name = splits[std::ranges::upper_bound(ends, episode) - ends.begin()].name;
    EpisodeGroup& group = group_named(groups, name);
    if (&group != &groups.back()) {
      throw Error(ErrorKind::Usage, "episode {} is in the split {}, but is selected after an episode of {}", episode,
                  name, groups.back().name)
          .advise("A split's episodes stay together. Sort the numbers, or open the dataset with merge_splits=True.");
    }
    group.episodes.push_back(episode);
  }
  return groups;
}

}  // namespace

Peers peers_of(const DatasetView& view) {
  if (view.peers) return view.peers();
  Peers peers{view.dataset, view.numbers, std::vector<int64_t>(view.numbers.size())};
  std::iota(peers.positions.begin(), peers.positions.end(), 0);
  return peers;
}

DatasetView select_view(const DatasetView& view, const std::vector<int64_t>& episodes) {
  const std::vector<EpisodeGroup> groups = in_their_splits(*view.dataset, episodes);
  DatasetView result{.dataset = select_episodes(view.dataset, groups),
                     .numbered_split = view.numbered_split,
                     .stored = view.stored,
                     .paths = view.paths,
                     .last_operation = view.last_operation};
  Hasher hasher;
  for (const int64_t episode : episodes) {
    result.numbers.push_back(view.numbers[episode]);
    result.stored_numbers.push_back(view.stored_numbers[episode]);
    result.cuts.push_back(view.cuts[episode]);
    hasher.add(episode);
  }
  result.conditions = {{"the selected episodes", hasher.digest().hex()}, {"the view selected from", view.conditions}};
  result.last_operation.apply = [before = view.last_operation.apply, groups](const ViewBinding& binding) {
    return select_episodes(before(binding), groups);
  };
  return result;
}

DatasetView map_view(const DatasetView& view, EpisodeFunction function, const std::shared_ptr<Findings>& findings) {
  DatasetView result = view;
  result.peers = nullptr;
  Findings unheard;
  result.dataset = map_episodes(view.dataset, std::move(function), findings ? *findings : unheard);
  result.conditions = {{"the view that is mapped", view.conditions}};
  result.last_operation.apply = [dataset = result.dataset,
                                 names_recipe = view.last_operation.names_recipe](const ViewBinding& binding) {
    if (names_recipe || !binding.allows_unasked_recipe) return dataset;
    return recipe::apply_unasked(dataset, {binding.consumer, binding.reading.findings});
  };
  return result;
}

DatasetView bind_view(const DatasetView& view, std::string_view consumer, const ReadOptions& reading) {
  DatasetView result = view;
  result.dataset = view.last_operation.apply(
      {.consumer = consumer == kOwnFormat ? view.dataset->info().format : std::string(consumer), .reading = reading});
  return result;
}

}  // namespace robospool
