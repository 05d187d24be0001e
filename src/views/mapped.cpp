#include "views/mapped.h"

#include <algorithm>

#include <arrow/array/util.h>

#include "base/arrow_status.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/feature_roles.h"
#include "views/features.h"
#include "views/merged_schema.h"
#include "views/tasks.h"
#include "views/turned.h"
#include "views/view.h"

namespace robospool {
namespace {

/// Holds the computed task until edit_tasks() has moved it to where the dataset keeps its own.
constexpr const char* kComputedTask = "task (computed)";

bool sets_task(const Feature& feature) {
  return feature.name == "task" && feature.scope == Scope::Step && feature.is_scalar_text();
}

/// `computed`, with what is still true of the feature that it replaces.
Feature in_place_of(const Feature& old, Feature computed, Findings& findings) {
  computed.stored_name = old.stored_name;
  for (const NamedRange& range : old.ranges) {
    if (range.end == 0) {
      computed.ranges.push_back(range);
    } else {
      findings.warn("range-left-out", {.feature = old.name},
                    "the names of its ranges, such as '{}', are left out, since the function may have moved the "
                    "elements; a recipe keeps them",
                    range.name);
    }
  }
  if (computed.shape != old.shape || computed.camera.has_value() != old.camera.has_value()) return computed;
  computed.element_names = old.element_names;
  if (is_number(computed.dtype) == is_number(old.dtype)) computed.roles = old.roles;
  // A function that replaces an action often turns targets into deltas, or the reverse.
  if (is_action(old)) {
    for (RoleRun& run : computed.roles) run = {Role::Action, run.first, run.end};
  }
  if (computed.dtype != old.dtype) return computed;
  computed.declarations = old.declarations;
  computed.any_bytes = old.any_bytes;
  computed.refers_to_tasks = old.refers_to_tasks;
  computed.label_table = old.label_table;
  computed.is_optional = old.is_optional;
  if (old.camera) computed.camera = old.camera;
  return computed;
}

class MappedDataset final : public View {
 public:
  MappedDataset(DatasetPtr source, EpisodeFunction function, Findings& findings)
      : View(std::move(source)), function_(std::move(function)) {
    std::vector<Feature>& features = info_.schema.features;
    for (Feature feature : function_.features) {
      if (sets_task(feature)) feature.name = kComputedTask;
      const std::optional<size_t> replaced = counterpart_of(feature, source_->schema());
      const size_t position = positions_.emplace_back(replaced.value_or(features.size()));
      if (replaced) {
        features[position] = in_place_of(features[position], std::move(feature), findings);
      } else {
        features.push_back(std::move(feature));
      }
      if (!features[position].camera) continue;
      features[position].camera->is_edited = true;
      if (replaced) features[position].declarations[std::string(kTurned)] = {features[position].name};
    }
  }

  Episode read(int64_t episode, const ReadRequest& request) const override {
    const auto is_wanted = [&](size_t position) { return request.wants(position); };
    const bool computes = std::ranges::any_of(positions_, is_wanted);
    const std::vector<Feature>& own = source_->schema().features;
    ReadRequest inner = request_for(source_->schema(), {}, request.access);
    for (size_t i = 0; i < own.size(); ++i) inner.features[i] = is_wanted(i) || (computes && !own[i].camera);
    const Episode stored = source_->read(episode, inner);
    Episode result = stored;
    result.columns.resize(schema().features.size());
    if (!computes) return result;

    const std::vector<Column> computed = function_.compute(episode, stored);
    for (size_t i = 0; i < positions_.size(); ++i) {
      if (!is_wanted(positions_[i])) continue;
      result.columns[positions_[i]] = within({.episode = episode, .feature = function_.features[i].name},
                                             [&] { return checked(positions_[i], computed.at(i), stored); });
    }
    for (size_t i = 0; i < own.size(); ++i) {
      if (!is_wanted(i)) result.columns[i] = {};
    }
    return result;
  }

 private:
  Column checked(size_t position, const Column& computed, const Episode& stored) const {
    const Feature& feature = schema().features[position];
    const bool is_given = computed.values || computed.clip.size() > 0;
    if (!is_given) return unchanged(position, stored);
    const int64_t rows = feature.scope == Scope::Step ? stored.length : 1;
    const int64_t given_rows = feature.camera ? computed.clip.size() : length_of(computed.values);
    if (given_rows != rows) throw Error(ErrorKind::Usage, "the function gave {} values for {} steps", given_rows, rows);
    if (!feature.camera) return {as_type(computed.values, feature)};
    if (computed.clip.shape() != feature.picture_shape()) {
      throw Error(ErrorKind::Usage, "the function gave pictures of another shape or type than for the first episode");
    }
    return computed;
  }

  Column unchanged(size_t position, const Episode& stored) const {
    const Feature& feature = schema().features[position];
    if (feature.name == kComputedTask) return {tasks_of(source_->schema(), stored)};
    if (position < stored.columns.size()) {
      const Feature& old = source_->schema().features[position];
      if (!old.camera && !feature.camera) return {as_type(stored.columns[position].values, feature)};
      if (old.camera && feature.camera && old.picture_shape() == feature.picture_shape()) {
        return stored.columns[position];
      }
    }
    if (feature.camera && stored.length == 0) return {};
    if (feature.scope == Scope::Step && stored.length > 0) {
      throw Error(ErrorKind::Usage, "the function gave this feature for the first episode, but not for this one");
    }
    return {ok(arrow::MakeArrayOfNull(feature.type(), feature.scope == Scope::Step ? 0 : 1))};
  }

  static ArrayPtr as_type(const ArrayPtr& values, const Feature& feature) {
    try {
      return conform(values, feature.type());
    } catch (const Error& error) {
      throw Error(ErrorKind::Usage, "{}, which the function gave for the first episode", error.cause())
          .advise("Return one type and shape for every episode.");
    }
  }

  const EpisodeFunction function_;
  /// Of each of the function's features.
  std::vector<size_t> positions_;
};

template <typename Predicate>
DatasetPtr without_features(DatasetPtr source, const Predicate& goes) {
  std::vector<bool> kept;
  for (const Feature& feature : source->schema().features) kept.push_back(!goes(feature));
  return select_features(std::move(source), kept);
}

}  // namespace

DatasetPtr map_episodes(DatasetPtr source, EpisodeFunction function, Findings& findings) {
  // The task may also be set under the name of its feature.
  for (Feature& feature : function.features) {
    if (feature.name == source->schema().task && feature.scope == Scope::Step && feature.is_scalar_text() &&
        std::ranges::none_of(function.features, sets_task)) {
      feature.name = "task";
    }
  }
  const Schema computed{function.features};
  const std::optional<size_t> old_task = source->schema().task_position();
  const bool changes_task = std::ranges::any_of(computed.features, sets_task) ||
                            (old_task && counterpart_of(source->schema().features[*old_task], computed));
  DatasetPtr result = std::make_shared<MappedDataset>(std::move(source), std::move(function), findings);
  if (!changes_task) return result;

  // A writer numbers the tasks anew, so the function need not run on every episode now to fill the table.
  result = without_features(
      result, [](const Feature& feature) { return feature.refers_to_tasks && role_of(feature) == Role::TaskNumber; });
  if (const std::optional<size_t> position = result->schema().find(kComputedTask)) {
    result = edit_tasks(result, {.from_feature = position});
  }
  result = without_features(result, [](const Feature& feature) { return feature.name == kComputedTask; });
  return without_task_embeddings(result, findings, computed);
}

}  // namespace robospool
