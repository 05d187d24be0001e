#include "views/steps/editor.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "model/columns.h"
#include "model/customary_names.h"
#include "model/feature_roles.h"
#include "model/list_level.h"
#include "views/steps/values.h"

namespace robospool {

StepEditor::StepEditor(const DatasetInfo& source) : schema_(source.schema), fps_(source.fps) {
  for (const Feature& feature : schema_.features) {
    if (!clock_ && is_float(feature.dtype) && role_of(feature) == Role::Time) clock_ = roles_.size();
    roles_.push_back(roles_of(feature));
  }
  find_label_lists();
}

void StepEditor::find_label_lists() {
  std::map<std::string_view, std::vector<size_t>> groups;
  for (size_t i = 0; i < roles_.size(); ++i) {
    const Feature& feature = schema_.features[i];
    // A list that has been renamed must still lose the same entries as the others.
    const bool is_renamed = label_list_of(feature.name).empty();
    const std::string_view group = label_list_of(is_renamed ? feature.stored_name : feature.name);
    if (feature.scope == Scope::Episode && feature.shape == Shape{-1} && !group.empty()) groups[group].push_back(i);
  }
  for (const auto& group : groups) {
    const std::vector<size_t>& members = group.second;
    // Steps are more exact than seconds, so they decide where both are given.
    for (const bool in_seconds : {false, true}) {
      const auto find = [&](bool (*is_wanted)(Role)) {
        return std::ranges::find_if(members, [&](size_t member) {
          const Role role = roles_[member].front().role;
          return is_wanted(role) && is_in_seconds(role) == in_seconds;
        });
      };
      if (find(is_start) == members.end() || find(is_end) == members.end()) continue;
      label_lists_.push_back({members, *find(is_start), *find(is_end)});
      break;
    }
  }
}

bool StepEditor::has_labels(size_t feature) const {
  return std::ranges::any_of(roles_[feature], points_into_episode, &RoleRun::role);
}

ReadRequest StepEditor::widened(const ReadRequest& request) const {
  ReadRequest wide = request;
  if (request.features.empty()) return wide;
  final_rows_.widen(wide);
  for (const LabelLists& lists : label_lists_) {
    if (std::ranges::none_of(lists.members, [&](size_t member) { return request.wants(member); })) continue;
    wide.features[lists.starts] = true;
    wide.features[lists.ends] = true;
  }
  for (size_t i = 0; i < roles_.size() && clock_; ++i) {
    if (wide.wants(i) && has_labels(i)) wide.features[*clock_] = true;
  }
  return wide;
}

Episode StepEditor::apply(const Episode& rows, const StepMap& map, const ReadRequest& request) const {
  Episode result{map.size(), std::vector<Column>(roles_.size())};
  for (size_t i = 0; i < roles_.size(); ++i) {
    if (!request.wants(i)) continue;
    result.columns[i] = within({.feature = schema_.features[i].name}, [&] { return edited(i, rows.columns[i], map); });
  }
  move_labels(rows, map, request, result);
  final_rows_.update(rows, map, request, result);
  return result;
}

Column StepEditor::edited(size_t position, const Column& column, const StepMap& map) const {
  const Feature& feature = schema_.features[position];
  if (feature.camera) return {.clip = column.clip.take(map.shown)};
  if (feature.scope == Scope::Step) return {values_for_steps(feature, roles_[position], column.values, map)};
  // A field that did not hold the old length counts something else.
  const bool holds_length = roles_[position].front().role == Role::StepCount &&
                            numbers_as_doubles(column.values).front() == static_cast<double>(map.old_length);
  if (!holds_length) return column;
  return {shaped(number_column(std::vector{static_cast<double>(map.size())}, feature.dtype), feature.shape, 1)};
}

LabelMover StepEditor::mover_for(const Episode& rows, const StepMap& map) const {
  if (const ArrayPtr clock = clock_ ? rows.columns[*clock_].values : nullptr; clock && !has_nulls(clock)) {
    return {map, numbers_as_doubles(take_rows(clock, map.shown)),
            numbers_as_doubles(edited(*clock_, {clock}, map).values)};
  }
  std::vector<double> old_times;
  std::vector<double> new_times;
  for (int64_t step = 0; step < map.size() && map.old_fps; ++step) {
    old_times.push_back(static_cast<double>(map.offset + map.shown[step]) / *map.old_fps);
    new_times.push_back(static_cast<double>(step) / *map.new_fps);
  }
  return {map, std::move(old_times), std::move(new_times)};
}

void StepEditor::move_labels(const Episode& rows, const StepMap& map, const ReadRequest& request,
                             Episode& result) const {
  // It is made on first use, since most datasets have no labels.
  std::optional<LabelMover> made;
  const auto mover = [&]() -> const LabelMover& { return made ? *made : made.emplace(mover_for(rows, map)); };
  for (size_t i = 0; i < roles_.size(); ++i) {
    if (!request.wants(i) || !has_labels(i)) continue;
    const Feature& feature = schema_.features[i];
    ArrayPtr& values = result.columns[i].values;
    values = within({.feature = feature.name}, [&] { return mover().moved(feature, roles_[i], values); });
  }
  for (const LabelLists& lists : label_lists_) {
    if (std::ranges::none_of(lists.members, [&](size_t member) { return request.wants(member); })) continue;
    const std::vector<bool> is_emptied =
        mover().find_emptied(roles_[lists.starts].front().role, rows.columns[lists.starts].values,
                             roles_[lists.ends].front().role, rows.columns[lists.ends].values);
    for (const size_t member : lists.members) {
      ArrayPtr& values = result.columns[member].values;
      if (values && length_of(list_values(values)) == std::ssize(is_emptied))
        values = without_entries(values, is_emptied);
    }
  }
}

}  // namespace robospool
