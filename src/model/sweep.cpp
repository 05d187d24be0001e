#include "model/sweep.h"

#include <algorithm>
#include <atomic>

#include "base/interrupt.h"
#include "base/parallel.h"

namespace robospool {
namespace {

constexpr int64_t kRunsPerThread = 16;

}  // namespace

void sweep(const Dataset& dataset, int64_t count, int threads, const std::function<void(int64_t)>& work, double start) {
  if (dataset.info().steps()) {
    // Behind a URL, only reading from front to back is fetched ahead.
    const Path& root = dataset.info().root;
    return (root.str().empty() || root.is_local() ? parallel_runs : parallel_for)(count, threads, work);
  }
  const int64_t runs = std::min(count, threads * kRunsPerThread);
  // The turn that failed first. Those before it go on, so that the Error does not depend on timing.
  std::atomic<int64_t> failed = runs;
  parallel_for(runs, threads, [&](int64_t turn) {
    const int64_t spread = runs < threads * kRunsPerThread ? turn : turn % threads * kRunsPerThread + turn / threads;
    const int64_t run = (spread + static_cast<int64_t>(start * kRunsPerThread)) % runs;
    try {
      for (int64_t i = run * count / runs; i < (run + 1) * count / runs && turn < failed; ++i) {
        check_interrupt();
        work(i);
      }
    } catch (...) {
      failed = std::min(failed.load(), turn);
      throw;
    }
  });
}

int threads_for_whole_episodes(const Dataset& dataset, const Resources& resources) {
  const int64_t bytes = dataset.size() == 0 ? 1 : std::max<int64_t>(dataset.extent(0).bytes, 1);
  return static_cast<int>(std::clamp<int64_t>(resources.memory / bytes, 1, resources.threads));
}

}  // namespace robospool
