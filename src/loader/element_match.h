#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/schema.h"

namespace robospool {

/// Where each source's elements of one feature go in a batch, so that no position holds two names.
struct ElementMatch {
  /// The first source's, and then each name that a later source adds. Empty if no source names its elements.
  std::vector<std::string> names;
  /// By source, the position of each of its elements. Empty where they are the first positions, in order.
  std::vector<std::vector<int64_t>> places;
};

/// For each feature, its elements' names or none. Where they lack names of their own, or are merely numbered, named
/// ranges that cover them serve.
std::vector<std::vector<std::string>> comparable_element_names(const std::vector<const Feature*>& features);

/// `features` has the feature as each source has it. Throws Usage where the names call for a change of order that
/// cannot be made for every source.
ElementMatch match_elements(const std::vector<const Feature*>& features);

}  // namespace robospool
