#include "jobs/stats_split.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "views/episodes.h"

namespace robospool {

DatasetPtr split_to_measure(DatasetPtr dataset, Findings& findings) {
  const std::vector<EpisodeGroup> splits = groups_of(*dataset);
  if (splits.size() <= 1) return dataset;
  const auto train = std::ranges::find(splits, "train", &EpisodeGroup::name);
  if (train == splits.end()) {
    std::vector<std::string> names;
    names.reserve(splits.size());
    for (const EpisodeGroup& split : splits) names.push_back(split.name);
    throw Error(ErrorKind::Usage, "the dataset has the splits {}, and none is named train", fmt::join(names, ", "))
        .at({.file = dataset->info().root.str()})
        .advise("Choose the one to measure with --split, or pool them with --split all.");
  }
  findings.warn("several-splits", {}, "of its {} splits only train is measured; --split chooses another, or all",
                splits.size());
  return select_episodes(std::move(dataset), {*train});
}

}  // namespace robospool
