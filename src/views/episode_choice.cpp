#include "views/episode_choice.h"

#include <algorithm>
#include <set>

#include "base/progress.h"
#include "base/text.h"
#include "model/segments.h"
#include "model/sweep.h"
#include "views/duplicates.h"
#include "views/features.h"
#include "views/scores.h"
#include "views/splits.h"
#include "views/where.h"

namespace robospool {
namespace {

/// Names the source in an Error, where there is more than one.
template <typename Work>
std::invoke_result_t<Work> about(const std::vector<DatasetPtr>& sources, const Dataset& source, const Work& work) {
  return within({.file = sources.size() > 1 ? source.info().root.str() : ""}, work);
}

/// Both lists count positions as they are before either applies. Each split gets its episodes in the order listed.
void follow_lists(std::vector<EpisodeGroup>& groups, const std::string& wanted, const std::string& unwanted) {
  const std::vector<int64_t> episodes = episodes_in(groups);
  std::vector<int64_t> chosen = parse_episode_list(wanted.empty() ? ":" : wanted, std::ssize(episodes));
  if (!unwanted.empty()) {
    const std::vector<int64_t> listed = parse_episode_list(unwanted, std::ssize(episodes));
    const std::set<int64_t> dropped(listed.begin(), listed.end());
    std::erase_if(chosen, [&](int64_t position) { return dropped.contains(position); });
  }
  int64_t first = 0;
  for (EpisodeGroup& group : groups) {
    const int64_t end = first + std::ssize(std::exchange(group.episodes, {}));
    for (const int64_t position : chosen) {
      if (position >= first && position < end) group.episodes.push_back(episodes[position]);
    }
    first = end;
  }
}

/// The source with the labels that only other sources have, as a merge will give them: missing.
DatasetPtr with_labels_of(const std::vector<DatasetPtr>& sources, const DatasetPtr& source) {
  if (sources.size() == 1) return source;
  DatasetInfo info = source->info();
  for (const DatasetPtr& other : sources) {
    for (const Feature& feature : other->schema().features) {
      if (may_be_absent(feature) && !info.schema.find(feature.name)) info.schema.features.push_back(feature);
    }
  }
  return concatenate_datasets(std::move(info), {source});
}

/// Drops episodes for what they hold.
class EpisodeFilter {
 public:
  EpisodeFilter(const std::vector<DatasetPtr>& sources, std::vector<EpisodeGroup>& groups, const VerdictKeeper& keeper)
      : sources_(sources), groups_(groups), keeper_(keeper) {
    int64_t first = 0;
    for (const DatasetPtr& source : sources) firsts_.push_back(std::exchange(first, first + source->size()));
  }

  void keep_where(const std::string& expression, const Resources& resources) {
    drop("--where", [&] { return failing(tests_of(expression, resources), resources); });
  }

  void follow_recipes(const std::vector<RecipeFilter>& filters, const ReadOptions& options) {
    std::vector<EpisodeTest> tests(sources_.size());
    const RecipeFilter* used = nullptr;
    for (size_t i = 0; i < filters.size(); ++i) {
      if (filters[i].expression.empty()) continue;
      used = &filters[i];
      tests[i] = within(used->place, [&] { return compile_where(used->expression, sources_[i], "`where`"); });
    }
    if (used == nullptr) return;
    const int64_t before = std::ssize(episodes_in(groups_));
    if (const int64_t count = drop("--recipe", [&] { return failing(tests, options.resources); })) {
      options.findings->warn("recipe-drops-episodes", {}, "the recipe drops {} of {}, and keeps those where {}",
                             format_count(count), counted(before, "episode"), used->expression);
    }
  }

  void drop_duplicates(const std::vector<std::string>& renames, const ReadOptions& options) {
    const int64_t before = std::ssize(episodes_in(groups_));
    if (const int64_t count = drop("--dedup", [&] { return repeating(renames, options); })) {
      options.findings->warn("duplicates-dropped", {}, "--dedup drops {} of {}", format_count(count),
                             counted(before, "episode"));
    }
  }

 private:
  size_t source_of(int64_t episode) const { return std::ranges::upper_bound(firsts_, episode) - firsts_.begin() - 1; }

  std::vector<EpisodeTest> tests_of(const std::string& expression, const Resources& resources) const {
    std::vector<EpisodeTest> tests;
    tests.reserve(sources_.size());
    std::vector<std::vector<int64_t>> candidates(sources_.size());
    for (const int64_t episode : episodes_in(groups_)) {
      candidates[source_of(episode)].push_back(episode - firsts_[source_of(episode)]);
    }
    for (size_t i = 0; i < sources_.size(); ++i) {
      tests.push_back(about(sources_, *sources_[i], [&] {
        const DatasetPtr labelled = with_labels_of(sources_, sources_[i]);
        return compile_where(expression, with_scores_for(expression, labelled, candidates[i], resources));
      }));
    }
    return tests;
  }

  /// Features are matched across sources by the names that `renames` will give them.
  std::vector<bool> repeating(const std::vector<std::string>& renames, const ReadOptions& options) const {
    std::vector<DatasetPtr> renamed = sources_;
    for (DatasetPtr& source : renamed) {
      std::vector<std::string> own = renames;
      std::erase_if(own, [&](const std::string& rule) { return !names_feature(rule, source->schema()); });
      source = rename_features(source, own);
    }
    std::vector<EpisodeOf> episodes;
    for (const int64_t episode : episodes_in(groups_)) {
      const size_t source = source_of(episode);
      episodes.push_back({renamed[source].get(), episode - firsts_[source]});
    }
    return find_duplicates(episodes, options);
  }

  /// One test for each source. An empty one passes every episode.
  std::vector<bool> failing(const std::vector<EpisodeTest>& tests, const Resources& resources) const {
    const std::vector<int64_t> episodes = episodes_in(groups_);
    std::vector<char> fails(episodes.size());
    Progress progress("Choosing episodes", std::ssize(episodes));
    sweep(*sources_.front(), std::ssize(episodes), resources.threads, [&](int64_t i) {
      const size_t source = source_of(episodes[i]);
      fails[i] = !tests[source] || tests[source](episodes[i] - firsts_[source]) ? 0 : 1;
      progress.advance();
    });
    return {fails.begin(), fails.end()};
  }

  /// `run` gives one flag for each of episodes_in(groups_). Returns how many were dropped.
  int64_t drop(std::string_view filter, const FilterRun& run) {
    const std::vector<bool> flags = keeper_ ? keeper_(filter, episodes_in(groups_), run) : run();
    auto flag = flags.begin();
    for (EpisodeGroup& group : groups_) {
      for (const int64_t episode : std::exchange(group.episodes, {})) {
        if (!*flag++) group.episodes.push_back(episode);
      }
    }
    return std::ranges::count(flags, true);
  }

  const std::vector<DatasetPtr>& sources_;
  std::vector<EpisodeGroup>& groups_;
  const VerdictKeeper& keeper_;
  std::vector<int64_t> firsts_;
};

}  // namespace

std::vector<EpisodeGroup> united_splits(const std::vector<DatasetPtr>& sources, const std::string& split) {
  std::vector<EpisodeGroup> united;
  int64_t first = 0;
  for (const DatasetPtr& source : sources) {
    std::vector<EpisodeGroup> groups = groups_of(*source);
    if (!split.empty()) {
      groups = {about(sources, *source, [&] { return resolve_split(source->info().splits, groups, split); })};
    }
    for (const EpisodeGroup& group : groups) {
      std::vector<int64_t>& episodes = group_named(united, group.name).episodes;
      for (const int64_t episode : group.episodes) episodes.push_back(first + episode);
    }
    first += source->size();
  }
  return united;
}

std::vector<EpisodeGroup> choose_pieces(const std::vector<DatasetPtr>& pieces, std::vector<EpisodeGroup> splits,
                                        const EpisodeNumbering& numbering, const ViewOptions& view,
                                        const std::vector<RecipeFilter>& filters, const ReadOptions& reading,
                                        const VerdictKeeper& keeper) {
  if (!view.episodes.empty() || !view.drop_episodes.empty()) follow_lists(splits, view.episodes, view.drop_episodes);
  for (EpisodeGroup& group : splits) {
    for (const int64_t episode : std::exchange(group.episodes, {})) {
      std::ranges::copy(numbering.pieces_of(episode), std::back_inserter(group.episodes));
    }
  }
  EpisodeFilter filter(pieces, splits, keeper);
  filter.follow_recipes(filters, reading);
  if (!view.where.empty()) filter.keep_where(view.where, reading.resources);
  if (view.dedup) filter.drop_duplicates(view.rename, reading);
  if (view.merge_splits && splits.size() > 1) return {{"train", episodes_in(splits)}};
  return splits;
}

}  // namespace robospool
