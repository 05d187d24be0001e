#pragma once

#include <string>
#include <string_view>

#include "model/finding.h"

namespace robospool {

/// One kind of finding. docs/faults.md describes each.
struct Fault {
  std::string_view code;
  /// Where a reader can get past it. An episode that cannot be read needs a Choice, unless this is Salvage or None.
  Remedy remedy;
  /// What it does to training.
  std::string_view effect;
  /// What to do, if not plain `repair`. {repair} and {convert} stand for those commands with their paths, {episodes}
  /// for a list, and {feature} for a name.
  std::string_view advice = {};
};

/// For an unknown code, a row with no effect and no remedy.
const Fault& fault_of(std::string_view code);

/// Causes come before their effects, and damage before quality.
size_t rank_of(std::string_view code);

/// Throws Usage.
void require_known_code(const std::string& code);

}  // namespace robospool
