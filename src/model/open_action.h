#pragma once

namespace robospool {

/// The code of the Error with which Target::make_writer refuses an action that is not known to be a target or a change.
/// The job then finds the roles from the data, and asks once more.
inline constexpr const char* kOpenAction = "open-action";

}  // namespace robospool
