#pragma once

#include <vector>

#include "base/json.h"
#include "formats/rlds/leaf.h"

/// What a features.json means, once it is modernised().
namespace robospool::rlds {

/// The description that marks an episode's Sequence as one value that may be absent. Appending adds such fields.
inline constexpr std::string_view kOptionalDescription = "Optional: one value, or none where the episode lacks it.";

/// The content of the sequence named `steps`, or null.
const Json& steps_sequence(const Json& tree);
/// Whether that is a sequence of dictionaries.
bool has_steps(const Json& tree);

/// The leaves of a modern tree, in its order.
std::vector<Leaf> leaves_of(const Json& tree);

}  // namespace robospool::rlds
