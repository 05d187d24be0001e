#include "views/features.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "model/channel_order.h"
#include "model/feature_roles.h"
#include "views/derived.h"
#include "views/view.h"

namespace robospool {
namespace {

class FeatureSelection : public View {
 public:
  FeatureSelection(DatasetPtr source, const std::vector<bool>& kept) : View(std::move(source)) {
    Schema& schema = info_.schema;
    schema.features.clear();
    for (size_t i = 0; i < kept.size(); ++i) {
      if (!kept[i]) continue;
      positions_.push_back(i);
      schema.features.push_back(source_->schema().features[i]);
    }
    adopt_orphans(schema);
    if (schema.task.empty() || schema.task_position()) return;
    schema.task = guess_task_feature(schema.features);
    // What was a copy of the instruction is now all there is of it.
    if (const auto task = schema.task_position()) schema.features[*task].added_for.clear();
  }

  Episode read(int64_t episode, const ReadRequest& request) const override {
    return selected(source_->read(episode, in_source(request)));
  }
  Episode read_span(int64_t episode, const StepRange& steps, const ReadRequest& request) const override {
    return selected(source_->read_span(episode, steps, in_source(request)));
  }

 private:
  ReadRequest in_source(const ReadRequest& request) const {
    ReadRequest inner = request_for(source_->schema(), {}, request.access);
    for (size_t i = 0; i < positions_.size(); ++i) inner.features[positions_[i]] = request.wants(i);
    return inner;
  }

  Episode selected(Episode whole) const {
    Episode result{whole.length};
    for (const size_t position : positions_) result.columns.push_back(std::move(whole.columns[position]));
    return result;
  }

  std::vector<size_t> positions_;
};

/// Stored names come first, since they are what tells apart two features that fell on one name.
size_t feature_to_rename(const Schema& schema, std::string_view name) {
  const auto stored = std::ranges::find(schema.features, name, &Feature::stored_name);
  const bool is_ambiguous = std::ranges::count(schema.features, name, &Feature::name) > 1;
  return is_ambiguous && stored != schema.features.end() ? stored - schema.features.begin() : schema.require(name);
}

/// Declares the roles that the old name gave, where the new name would lose them.
void keep_roles(const Feature& before, Feature& after) {
  if (before.camera) return;
  const std::vector<RoleRun> suggestions = roles_of(after);
  for (const RoleRun& old : roles_of(before)) {
    // These are renamed to keep the old numbers from being counted anew.
    if (old.role >= Role::EpisodeName && old.role <= Role::TaskNumber) continue;
    for (const RoleRun& suggested : suggestions) {
      if (suggested.role == old.role || role_under_new_name(old.role, suggested.role) != old.role) continue;
      RoleRun both = old;
      both.first = std::max(old.first, suggested.first);
      both.end = std::min(old.end, suggested.end);
      if (both.first < both.end || old.end == 0) try_declare_role(after, both);
    }
  }
}

}  // namespace

DatasetPtr select_features(DatasetPtr source, const std::vector<bool>& kept) {
  if (std::ranges::count(kept, false) == 0) return source;
  return std::make_shared<FeatureSelection>(std::move(source), kept);
}

bool matches_feature(const std::string& glob, const Feature& feature) {
  return matches_glob(glob, feature.name) || matches_glob(glob, feature.stored_name);
}

std::vector<size_t> features_named(const Schema& schema, std::string_view name) {
  if (const auto position = schema.find(name)) return {*position};
  std::vector<size_t> positions;
  for (size_t i = 0; i < schema.features.size(); ++i) {
    if (matches_feature(std::string(name), schema.features[i])) positions.push_back(i);
  }
  return positions;
}

std::vector<bool> match_features(const Schema& schema, const std::vector<std::string>& globs) {
  std::vector matched(schema.features.size(), false);
  for (const std::string& glob : globs) {
    bool matches_any = false;
    for (size_t i = 0; i < matched.size(); ++i) {
      if (matches_feature(glob, schema.features[i])) matched[i] = matches_any = true;
    }
    if (!matches_any) schema.require(glob);
  }
  return matched;
}

DatasetPtr keep_and_drop(DatasetPtr source, const std::vector<std::string>& keep,
                         const std::vector<std::string>& drop) {
  const Schema& schema = source->schema();
  std::vector<bool> kept = keep.empty() ? std::vector(schema.features.size(), true) : match_features(schema, keep);
  if (const auto task = schema.task_position()) kept[*task] = true;
  const std::vector<bool> dropped = match_features(schema, drop);
  for (size_t i = 0; i < kept.size(); ++i) kept[i] = kept[i] && !dropped[i];
  return select_features(std::move(source), kept);
}

bool names_feature(const std::string& rule, const Schema& schema) {
  return schema.find(rule) || schema.find(std::string_view(rule).substr(0, rule.rfind('=')));
}

DatasetPtr rename_features(DatasetPtr source, const std::vector<std::string>& rules) {
  if (rules.empty()) return source;
  DatasetInfo info = source->info();
  std::set<std::pair<std::string, Scope>> new_names;
  for (const std::string& rule : rules) {
    const size_t equals = rule.rfind('=');
    if (equals == std::string::npos || equals + 1 == rule.size()) {
      throw Error(ErrorKind::Usage, "--rename takes OLD=NEW, not '{}'", rule);
    }
    const size_t position = feature_to_rename(source->schema(), std::string_view(rule).substr(0, equals));
    Feature& feature = info.schema.features[position];
    feature.name = dotted_name(rule.substr(equals + 1));
    if (position == source->schema().task_position()) info.schema.task = feature.name;
    // The new name is the user's, in every format.
    feature.added_for.clear();
    const bool is_swapped = is_swapped_by_reader(feature, info);
    feature.declarations.clear();
    if (is_swapped) mark_swapped_by_reader(feature, info);
    keep_roles(source->schema().features[position], feature);
    new_names.emplace(feature.name, feature.scope);
  }
  // A feature that was only made up gives way.
  std::vector<bool> kept;
  kept.reserve(info.schema.features.size());
  for (const Feature& feature : info.schema.features) {
    kept.push_back(feature.added_for.empty() || !new_names.contains({feature.name, feature.scope}));
  }
  return select_features(with_info(std::move(source), std::move(info)), kept);
}

Role role_under_new_name(Role old, Role suggested) {
  if (old == Role::None) return suggested;
  const bool is_change = old == Role::Delta || old == Role::Velocity;
  const bool says_less = suggested == Role::None || suggested == Role::Sensor ||
                         (suggested == Role::State && is_change) ||
                         (suggested == Role::Action && (is_change || old == Role::Target || old == Role::Outcome));
  return says_less ? old : suggested;
}

ElementSlice name_and_slice(std::string_view text, const Schema& schema) {
  const size_t bracket = text.rfind('[');
  if (bracket == std::string_view::npos || !text.ends_with(']') || schema.find(text)) return {text};
  return {text.substr(0, bracket), text.substr(bracket + 1, text.size() - bracket - 2)};
}

std::pair<int64_t, int64_t> resolve_slice(std::string_view slice, const Feature& feature) {
  const int64_t width = feature.is_dense_numbers() ? value_count(feature.shape) : 0;
  const auto sides = split(slice, ':');
  const auto bound = [&](std::string_view side, int64_t otherwise) {
    if (trimmed(side).empty() && sides.size() == 2) return otherwise;
    const int64_t position = parse_integer(trimmed(side)).value_or(width + 1);
    return position < 0 ? position + width : position;
  };
  const int64_t first = std::min(bound(sides.front(), 0), width);
  const int64_t end = sides.size() == 1 ? first + 1 : bound(sides.back(), width);
  if (sides.size() > 2 || first < 0 || first >= end || end > width) {
    throw Error(ErrorKind::Usage, "[{}] is no slice of its {}", slice, counted(width, "element"))
        .at({.feature = feature.name});
  }
  return {first, end};
}

DatasetPtr declare_roles(DatasetPtr source, const std::vector<std::string>& rules) {
  if (rules.empty()) return source;
  DatasetInfo info = source->info();
  for (const std::string_view rule : rules) {
    const size_t equals = rule.rfind('=');
    if (equals == std::string::npos) {
      throw Error(ErrorKind::Usage, "--role takes NAME=ROLE or NAME[A:B]=ROLE, not '{}'", rule);
    }
    RoleRun run = parse_role(rule.substr(equals + 1));
    const auto [name, slice] = name_and_slice(trimmed(rule.substr(0, equals)), info.schema);
    const std::vector<size_t> positions = features_named(info.schema, name);
    if (positions.empty()) info.schema.require(name);
    for (const size_t position : positions) {
      Feature& feature = info.schema.features[position];
      if (slice) std::tie(run.first, run.end) = resolve_slice(*slice, feature);
      declare_role(feature, run);
    }
  }
  return with_info(std::move(source), std::move(info));
}

bool names_role_feature(const std::string& rule, const Schema& schema) {
  const std::string_view elements = trimmed(std::string_view(rule).substr(0, rule.rfind('=')));
  return !features_named(schema, name_and_slice(elements, schema).name).empty();
}

}  // namespace robospool
