#pragma once

#include <optional>
#include <string_view>

#include "model/schema.h"

/// RLDS has no place for a rate or for the meaning of an action. For DROID, LIBERO and the Open X-Embodiment datasets
/// they are published elsewhere, and are looked up here by the `name` in dataset_info.json.
namespace robospool::rlds {

/// In steps per second.
std::optional<double> control_rate_of(std::string_view dataset_name);

/// Declares the roles of a known dataset's actions, where their names would say nothing or mislead.
void declare_known_roles(std::string_view dataset_name, Schema& schema);

}  // namespace robospool::rlds
