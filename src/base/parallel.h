#pragma once

#include <cstdint>
#include <functional>

namespace robospool {

/// Calls `work` for each of 0..count-1, started in order, on up to `threads` threads, this one included.
/// After a failure or an interrupt nothing more starts, and the failure with the lowest number is thrown, so that
/// what the user sees does not depend on timing. No thread outlives the call, which keeps fork() safe.
void parallel_for(int64_t count, int threads, const std::function<void(int64_t)>& work);

/// As parallel_for, but a thread takes a run of neighbours at a time. Neighbouring episodes share files, and threads
/// that took them in turn would all wait while one opens the next.
void parallel_runs(int64_t count, int threads, const std::function<void(int64_t)>& work);

}  // namespace robospool
