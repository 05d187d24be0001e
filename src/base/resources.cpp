#include "base/resources.h"

#include <algorithm>
#include <cmath>

#include <sched.h>
#include <unistd.h>

#include "base/control_groups.h"
#include "base/error.h"

namespace robospool {

void Resources::validate() const {
  constexpr int kMostThreads = 4096;
  if (threads < 1 || threads > kMostThreads) {
    throw Error(ErrorKind::Usage, "the number of threads must be from 1 to {}, not {}", kMostThreads, threads);
  }
  if (memory < 1) throw Error(ErrorKind::Usage, "the memory budget must be above zero");
}

int Resources::available_threads() {
  static const int threads = [] {
    cpu_set_t allowed;
    const double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return static_cast<int>(std::min(cores, std::ceil(read_quotas().cores.value_or(cores))));
  }();
  return threads;
}

int64_t Resources::available_memory() {
  static const int64_t memory = [] {
    const auto bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    return static_cast<int64_t>(std::min(bytes, read_quotas().bytes.value_or(bytes)));
  }();
  return memory;
}

}  // namespace robospool
