#pragma once

#include <string>
#include <vector>

#include "model/customary_names.h"
#include "model/feature_roles.h"

namespace robospool {

/// What the checks ask of a feature's roles. Working that out from names takes longer than checking a short episode.
struct SignalTraits {
  bool is_signal;
  bool is_small;
  /// An observation that should move smoothly, as a gripper need not.
  bool is_smooth;
  std::vector<RoleRun> runs;
};

/// For messages: "'elbow.pos'", or "dimension 3" where the elements have no names.
inline std::string dimension_in_words(const Feature& feature, size_t dimension) {
  const std::vector<std::string> names = element_names_of(feature);
  return names.empty() ? "dimension " + std::to_string(dimension) : "'" + names.at(dimension) + "'";
}

/// For each feature.
inline std::vector<SignalTraits> signal_traits_of(const Schema& schema) {
  std::vector<SignalTraits> traits;
  traits.reserve(schema.features.size());
  for (const Feature& feature : schema.features) {
    traits.push_back({is_signal(feature), is_small_signal(feature),
                      is_observation(feature) && !is_named_as_gripper(feature.name), roles_of(feature)});
  }
  return traits;
}

}  // namespace robospool
