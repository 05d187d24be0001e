#pragma once

namespace robospool {

/// Whether less than a third is left of the machine's memory, or of a control group's that holds this process. The page
/// cache counts as left. The answer is up to 50 ms old.
bool is_memory_short();

}  // namespace robospool
