#include "views/recipe/inherit.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "model/feature_roles.h"
#include "views/features.h"

namespace robospool::recipe {
namespace {

using Origins = std::span<const ElementOrigin>;

/// Whether these are the `count` elements of one feature from `first` on, in their order.
bool are_in_order(Origins origins, size_t feature, int64_t first, int64_t count) {
  if (std::ssize(origins) != count) return false;
  return std::ranges::all_of(
      origins, [&](const ElementOrigin& one) { return one.feature == feature && one.element == first++; });
}

bool are_unchanged(Origins origins) { return std::ranges::all_of(origins, &ElementOrigin::is_unchanged); }

const RoleRun& run_with(const std::vector<RoleRun>& runs, int64_t element) {
  return *std::ranges::upper_bound(runs, element, {}, &RoleRun::end);
}

void inherit_names(Feature& derived, Origins origins, const Schema& schema) {
  std::map<size_t, std::vector<std::string>> known;
  std::vector<std::string> names;
  for (const ElementOrigin& origin : origins) {
    if (!origin.feature) return;
    if (!known.contains(*origin.feature)) known[*origin.feature] = element_names_of(schema.features[*origin.feature]);
    if (known[*origin.feature].empty()) return;
    names.push_back(known[*origin.feature][origin.element]);
  }
  // The names of two arms' joints may be alike, and would then tell nothing.
  if (std::set(names.begin(), names.end()).size() == names.size()) derived.element_names = names;
}

/// What is left of an element's role after the arithmetic.
Role role_after(const ElementOrigin& origin, const RoleRun& run) {
  if (is_bookkeeping(run.role) || points_into_episode(run.role) || run.role == Role::LabelNumber) {
    return origin.is_unchanged() && run.role >= Role::StepNumber ? run.role : Role::None;
  }
  const bool is_change = run.role == Role::Delta || run.role == Role::Velocity;
  if (origin.is_binarised && (is_change || run.role == Role::Action)) return Role::Target;
  // Neither a delta whose zero has moved nor a part of a quaternion can be added up.
  if (run.role == Role::Delta && (origin.is_offset || width_of(run.rotation) > 3)) return Role::Action;
  return run.role;
}

void inherit_roles(Feature& derived, Origins origins, const Schema& schema) {
  const std::vector<RoleRun> suggestions = roles_of(derived);
  std::map<size_t, std::vector<RoleRun>> known;
  for (int64_t i = 0; i < std::ssize(origins); ++i) {
    const ElementOrigin& origin = origins[i];
    const Role suggested = run_with(suggestions, i).role;
    if (!origin.feature) {
      if (origin.is_constant() && suggested == Role::Action) declare_role(derived, {Role::Target, i, i + 1});
      continue;
    }
    if (!known.contains(*origin.feature)) known[*origin.feature] = roles_of(schema.features[*origin.feature]);
    const RoleRun& run = run_with(known[*origin.feature], origin.element);
    // A feature that is edited under its own name keeps its roles, whatever that name suggests.
    const bool is_in_place = schema.features[*origin.feature].name == derived.name;
    const auto inherited = [&](Role role) { return is_in_place ? role : role_under_new_name(role, suggested); };

    const int64_t count = width_of(run.rotation);
    const Origins following = origins.subspan(i, std::min(count, std::ssize(origins) - i));
    const bool is_rotation =
        count > 0 && are_in_order(following, *origin.feature, run.first, count) && are_unchanged(following);
    if (is_rotation && inherited(run.role) == run.role &&
        try_declare_role(derived, {run.role, i, i + count, run.rotation})) {
      i += count - 1;
    } else if (const Role role = inherited(role_after(origin, run)); role != suggested) {
      try_declare_role(derived, {role, i, i + 1});
    }
  }
}

void inherit_ranges(Feature& derived, Origins origins, const Schema& schema, Findings& findings) {
  const std::optional<size_t> replaced = schema.find(derived.name, Scope::Step);
  if (!replaced) return;
  for (NamedRange range : schema.features[*replaced].ranges) {
    if (range.end == 0) {
      derived.ranges.push_back(std::move(range));
      continue;
    }
    const auto is_member = [&](const ElementOrigin& origin) {
      return origin.feature == replaced && origin.element >= range.first && origin.element < range.end;
    };
    const auto first = std::ranges::find_if(origins, is_member);
    const auto end = std::find_if_not(first, origins.end(), is_member);
    const Origins members(first, end);
    if (members.empty() || std::any_of(end, origins.end(), is_member)) {
      findings.warn("range-left-out", {.feature = derived.name}, "the name '{}' is left out, since its elements are {}",
                    range.name, members.empty() ? "gone" : "no longer together");
      continue;
    }
    // What GR00T says of the values' bounds and form holds only while they are as they were.
    const bool is_whole = are_in_order(members, *replaced, range.first, range.end - range.first);
    if (range.detail.is_object()) {
      if (!is_whole) range.detail.erase("rotation_type");
      if (!is_whole || !are_unchanged(members)) range.detail.erase("range");
      if (derived.dtype != schema.features[*replaced].dtype) range.detail.erase("dtype");
    }
    range.first = first - origins.begin();
    range.end = end - origins.begin();
    derived.ranges.push_back(std::move(range));
  }
}

}  // namespace

void inherit_meaning(Feature& derived, const std::vector<ElementOrigin>& origins, const Schema& schema,
                     Findings& findings) {
  if (origins.empty()) return;
  const std::optional<size_t> first = origins.front().feature;
  if (first && derived.shape == schema.features[*first].shape &&
      are_in_order(origins, *first, 0, std::ssize(origins))) {
    const Feature& whole = schema.features[*first];
    derived.element_names = whole.element_names;
    derived.is_optional = whole.is_optional;
    if (are_unchanged(origins) && is_integer(derived.dtype)) {
      derived.refers_to_tasks = whole.refers_to_tasks;
      derived.label_table = whole.label_table;
    }
  } else {
    inherit_names(derived, origins, schema);
  }
  inherit_roles(derived, origins, schema);
  inherit_ranges(derived, origins, schema, findings);
}

}  // namespace robospool::recipe
