#pragma once

#include <optional>
#include <string_view>

namespace robospool {

/// The steps per second of DROID, LIBERO or an Open X-Embodiment dataset, by its TFDS name. RLDS has no place for a
/// rate.
std::optional<double> control_rate_of(std::string_view dataset_name);

}  // namespace robospool
