#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/schema.h"

/// Asks what a feature means. Its roles are those in Feature::roles, and for the rest of its elements those of its
/// customary name. Nothing else should draw conclusions from a feature's name.
namespace robospool {

/// Never empty. For numbers of a fixed shape, the runs cover every element once, in order, and each has its `end`.
/// Another feature has one run, or one for each field that has a role.
std::vector<RoleRun> roles_of(const Feature& feature);
/// The role that all of it has. Where its parts differ, Action for an action and otherwise None.
Role role_of(const Feature& feature);
/// Whether any part of it has the role.
bool has_role(const Feature& feature, Role role);

/// Numbers that a policy is to predict.
bool is_action(const Feature& feature);
/// Numbers that a policy is given.
bool is_observation(const Feature& feature);
/// An action or an observation.
bool is_signal(const Feature& feature);
/// A signal with few enough elements to be a robot's own, rather than a map or an embedding.
bool is_small_signal(const Feature& feature);

/// Declares a role, in place of what was declared for the same elements. Throws Usage if the feature cannot have it.
void declare_role(Feature& feature, const RoleRun& run);
/// The same for a reader, which passes over what does not fit. Returns whether it did fit.
bool try_declare_role(Feature& feature, const RoleRun& run);

/// "delta", or for several runs "[0:6]=delta, [6:7]=target".
std::string describe_roles(const Feature& feature);

/// The name of each element, from any of the forms that Feature::element_names takes. Empty unless each has one.
std::vector<std::string> element_names_of(const Feature& feature);

}  // namespace robospool
