#include "jobs/record/episode_copy.h"

#include "model/columns.h"
#include "model/feature_roles.h"
#include "views/features.h"
#include "views/merge.h"
#include "views/tasks.h"

namespace robospool {
namespace {

/// The one episode, under its new task if it is given one.
DatasetPtr chosen_episode(const DatasetPtr& source, int64_t episode, const ArrayPtr& task) {
  DatasetInfo info = source->info();
  info.splits = {{.name = "train", .episodes = 1}};
  DatasetPtr chosen = join_segments(std::move(info), {source}, {{.episode = episode}});
  if (!task) return chosen;
  const std::string text(texts_of(task).front());
  if (read_tasks(*chosen, 0) == std::vector{text}) return chosen;
  Findings ignored;
  return without_task_embeddings(edit_tasks(chosen, {.for_all = text}), ignored);
}

/// The outline's features, and the annotations of steps that both the existing dataset and the episode have.
DatasetInfo wanted_of(const Outline& outline, const Schema* existing, const Schema& chosen, const Overrides& given) {
  DatasetInfo wanted = outline.info;
  for (size_t i = 0; i < wanted.schema.features.size(); ++i) {
    const Feature& feature = wanted.schema.features[i];
    const bool is_supplied =
        given.contains(i) || chosen.find(feature.name, feature.scope) || feature.name == wanted.schema.task;
    if (is_supplied || outline.optional_fields.contains(feature.name)) continue;
    throw Error(ErrorKind::Usage, "the episode has no value for it{}",
                has_role(feature, Role::FromTask) ? " that fits its task" : "")
        .at({.feature = feature.name});
  }
  for (const Feature& feature : existing != nullptr ? existing->features : std::vector<Feature>()) {
    const bool is_extra =
        may_be_absent(feature) && feature.added_for.empty() && !wanted.schema.find(feature.name, feature.scope);
    if (is_extra && chosen.find(feature.name, feature.scope)) wanted.schema.features.push_back(feature);
  }
  return wanted;
}

/// Of its steps, a Writer takes the features that it has. The episode's fields all come along.
DatasetPtr narrowed(const DatasetPtr& chosen, const Schema& wanted, const Overrides& given) {
  std::vector<bool> kept;
  for (const Feature& feature : chosen->schema().features) {
    const auto position = wanted.find(feature.name, feature.scope);
    const bool is_field = feature.scope == Scope::Episode && feature.added_for.empty();
    kept.push_back(feature.name == chosen->schema().task || (position ? !given.contains(*position) : is_field));
  }
  return select_features(chosen, kept);
}

}  // namespace

EpisodeCopy copy_for(const Outline& outline, const Schema* existing, const DatasetPtr& source, int64_t episode,
                     const Overrides& given) {
  const auto task = outline.info.schema.task_position();
  const DatasetPtr chosen = chosen_episode(source, episode, task && given.contains(*task) ? given.at(*task) : nullptr);
  const DatasetInfo wanted = wanted_of(outline, existing, chosen->schema(), given);
  Findings ignored;
  const DatasetPtr fitted = fit_to(narrowed(chosen, wanted.schema, given), wanted, ignored);
  const Segment whole = {.overrides = std::make_shared<Overrides>(given)};
  EpisodeCopy copy = {fitted->info(), join_segments(fitted->info(), {fitted}, {whole})->read(0, {})};
  copy.info.splits = wanted.splits;
  copy.info.companions.clear();
  copy.info.keep_unused_tasks = false;
  for (const CameraPlan& plan : outline.cameras) {
    copy.info.schema.features[plan.feature] = wanted.schema.features[plan.feature];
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
