#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/dataset.h"

namespace robospool {

/// The features whose flag is set. If the instruction goes, another feature takes its place where one can.
DatasetPtr select_features(DatasetPtr source, const std::vector<bool>& kept);

/// By its name or stored name.
bool matches_feature(const std::string& glob, const Feature& feature);

/// The positions of the feature with this name, or else of those that it matches as a glob.
std::vector<size_t> features_named(const Schema& schema, std::string_view name);

/// For each feature, whether a glob matches it. A glob that matches nothing is a Usage error.
std::vector<bool> match_features(const Schema& schema, const std::vector<std::string>& globs);

/// Without the features that `drop` matches, and with only the instruction and those that `keep` matches, if it has any
/// globs.
DatasetPtr keep_and_drop(DatasetPtr source, const std::vector<std::string>& keep, const std::vector<std::string>& drop);

/// Whether the schema has the feature that `rule` names, alone or before "=".
bool names_feature(const std::string& rule, const Schema& schema);

/// Each rule is "OLD=NEW". All apply at once, so two features can change places. Roles and named ranges stay with the
/// values.
DatasetPtr rename_features(DatasetPtr source, const std::vector<std::string>& rules);

/// The role of values that had `old` and now go by a name that suggests `suggested`. The new name has the last word,
/// unless it says less: `action` does not undo Role::Delta.
Role role_under_new_name(Role old, Role suggested);

/// Some of a feature's elements, as users name them.
struct ElementSlice {
  std::string_view name;
  /// "2", "-1", "0:3" or "-2:", if there were brackets.
  std::optional<std::string_view> slice;
};

/// "action[0:3]" as "action" and "0:3", unless a feature has that very name.
ElementSlice name_and_slice(std::string_view text, const Schema& schema);
/// The first element and the one after the last. Throws Usage.
std::pair<int64_t, int64_t> resolve_slice(std::string_view slice, const Feature& feature);

/// Each rule is "NAME=ROLE" or "NAME[A:B]=ROLE", and NAME may be a glob. Later rules overrule earlier ones.
DatasetPtr declare_roles(DatasetPtr source, const std::vector<std::string>& rules);
/// Whether the schema has a feature that such a rule is about.
bool names_role_feature(const std::string& rule, const Schema& schema);

}  // namespace robospool
