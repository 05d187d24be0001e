#include "base/parallel_runs.h"

#include <algorithm>
#include <atomic>

#include "base/interrupt.h"
#include "base/parallel.h"

namespace robospool {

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
