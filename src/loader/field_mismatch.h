#pragma once

#include <string>

#include "base/error.h"
#include "loader/batch_layout.h"

namespace robospool {

/// The Error for two sources, or two candidates, whose values cannot share a field.
inline Error mismatch(const Field& field, const std::string& one, const std::string& other) {
  if (field.is_chosen) {
    return {ErrorKind::Usage, "one candidate for '{}' is {}, and another {}", field.name, one, other};
  }
  return Error(ErrorKind::Usage, "'{}' is {} in one source and {} in another", field.name, one, other)
      .advise("Leave it out with features=, or open a source with drop= or rename=.");
}

}  // namespace robospool
