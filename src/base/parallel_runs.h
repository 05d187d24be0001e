#pragma once

#include <cstdint>
#include <functional>

namespace robospool {

/// As parallel_for, but a thread takes a run of neighbours at a time. Neighbouring episodes share files, and threads
/// that took them in turn would all wait while one opens the next.
void parallel_runs(int64_t count, int threads, const std::function<void(int64_t)>& work);

}  // namespace robospool
