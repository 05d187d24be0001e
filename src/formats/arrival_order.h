#pragma once

#include <string_view>

namespace robospool {

/// When a file of a dataset may appear, where no folder can be moved into place whole. Files leave in the other order.
enum class Arrival {
  Card,         // Its counts let a library that finds tables by a pattern tell that some are missing.
  Data,         // All else.
  InnerMarker,  // It makes a dataset of a folder below the top, such as a split's.
  Marker,       // It makes a dataset of the whole.
};

/// `name` is its path below the dataset's folder.
Arrival arrival_of(std::string_view name);

}  // namespace robospool
