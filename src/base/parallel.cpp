#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/interrupt.h"

namespace robospool {

void parallel_for(int64_t count, int threads, const std::function<void(int64_t)>& work) {
  std::atomic<int64_t> next = 0;
  std::mutex failure_mutex;
  std::exception_ptr failure;
  int64_t failed_at = count;

  const auto run = [&, stop = StopScope::current()] {
    const StopScope scope(stop);
    for (int64_t i = next++; i < count; i = next++) {
      try {
        check_interrupt();
        work(i);
      } catch (...) {
        next = count;
        const std::lock_guard lock(failure_mutex);
        if (i < failed_at) failure = std::current_exception();
        failed_at = std::min(failed_at, i);
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (int64_t i = 1; i < std::min<int64_t>(threads, count); ++i) helpers.emplace_back(run);
    run();
  }
  if (failure) std::rethrow_exception(failure);
}

void parallel_runs(int64_t count, int threads, const std::function<void(int64_t)>& work) {
  constexpr int64_t kLeastRunsPerThread = 32;
  constexpr int64_t kLongestRun = 128;
  const int64_t length = std::clamp<int64_t>(count / (threads * kLeastRunsPerThread), 1, kLongestRun);
  const int64_t runs = (count + length - 1) / length;
  // The runs before one that failed go on, so that the failure thrown does not depend on timing.
  std::atomic<int64_t> failed = runs;
  parallel_for(runs, threads, [&](int64_t run) {
    try {
      for (int64_t i = run * length; i < std::min((run + 1) * length, count) && run < failed; ++i) {
        check_interrupt();
        work(i);
      }
    } catch (...) {
      failed = std::min(failed.load(), run);
      throw;
    }
  });
}

}  // namespace robospool
