#include "jobs/record/episode_copy.h"

#include <algorithm>

#include "model/feature_roles.h"
#include "views/features.h"
#include "views/merge.h"

namespace robospool {
namespace {

/// What the copy is to have, but for the values that are given. It has no rate, since the Writer's counts.
DatasetInfo wanted_of(const Outline& outline, const Schema* existing, const Schema& source, const Overrides& given) {
  DatasetInfo wanted = outline.info;
  wanted.fps.reset();
  for (size_t i = 0; i < wanted.schema.features.size(); ++i) {
    const Feature& feature = wanted.schema.features[i];
    const bool is_supplied =
        given.contains(i) || source.find(feature.name, feature.scope) || feature.name == wanted.schema.task;
    if (is_supplied || outline.optional_fields.contains(feature.name)) continue;
    throw Error(ErrorKind::Usage, "the episode has no value for it").at({.feature = feature.name});
  }
  for (const Feature& feature : existing != nullptr ? existing->features : std::vector<Feature>()) {
    const bool is_extra =
        may_be_absent(feature) && feature.added_for.empty() && !wanted.schema.find(feature.name, feature.scope);
    if (is_extra && source.find(feature.name, feature.scope)) wanted.schema.features.push_back(feature);
  }
  return wanted;
}

/// The one episode, with only the features that go into the copy.
DatasetPtr chosen_of(const DatasetPtr& source, int64_t episode, const Schema& wanted, const Overrides& given) {
  const auto task = wanted.task_position();
  const bool has_new_task = task && given.contains(*task);
  std::vector<bool> kept;
  for (const Feature& feature : source->schema().features) {
    const auto position = wanted.find(feature.name, feature.scope);
    const bool is_outdated = has_new_task && may_be_absent(feature) && has_role(feature, Role::FromTask);
    kept.push_back(feature.name == source->schema().task || (position && !given.contains(*position) && !is_outdated));
  }
  const DatasetPtr narrow = select_features(source, kept);
  DatasetInfo info = narrow->info();
  info.splits = {{.name = "train", .episodes = 1}};
  return join_segments(std::move(info), {narrow}, {{.episode = episode}});
}

}  // namespace

EpisodeCopy copy_for(const Outline& outline, const Schema* existing, const DatasetPtr& source, int64_t episode,
                     const Overrides& given) {
  const DatasetInfo wanted = wanted_of(outline, existing, source->schema(), given);
  Findings ignored;
  const DatasetPtr fitted = fit_to(chosen_of(source, episode, wanted.schema, given), wanted, ignored);
  EpisodeCopy copy = {
      wanted,
      join_segments(fitted->info(), {fitted}, {{.overrides = std::make_shared<Overrides>(given)}})->read(0, {})};
  copy.info.fps = outline.info.fps;
  copy.info.tasks = fitted->info().tasks;
  copy.info.keep_unused_tasks = false;
  copy.info.label_tables = fitted->info().label_tables;
  for (const CameraPlan& plan : outline.cameras) {
    Column& column = copy.episode.columns[plan.feature];
    within({.feature = wanted.schema.features[plan.feature].name}, [&] {
      const bool is_copied = column.clip.coding() == plan.encoder.coding && plan.copies(column.clip);
      plan.require_nothing_lost(column.clip, is_copied);
      if (!is_copied) column = {.clip = recode(column.clip, plan.encoder)};
    });
  }
  return copy;
}

}  // namespace robospool
