#include "viewer/running_check.h"

#include <algorithm>

#include <unistd.h>

#include "base/interrupt.h"
#include "jobs/check.h"

namespace robospool::viewer {

RunningCheck::RunningCheck(Path path, ReadOptions reading) : path_(std::move(path)), reading_(std::move(reading)) {
  reading_.findings = std::make_shared<Findings>();
  reading_.resources.threads = std::max(reading_.resources.threads / 2, 1);
}

void RunningCheck::start() {
  const std::lock_guard lock(mutex_);
  if (!worker_.joinable()) worker_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void RunningCheck::run(const std::stop_token& stop) {
  // It gives way to the page. On Linux, that holds for this thread and those that it starts.
  [[maybe_unused]] const int niceness = nice(10);
  StopScope::Flag is_stopped = false;
  const std::stop_callback on_stop(stop, [&] { is_stopped = true; });
  const StopScope scope(&is_stopped);
  std::vector<Finding> findings;
  try {
    findings = check(path_, {}, reading_).findings;
  } catch (const std::exception& error) {
    findings = reading_.findings->all();
    findings.push_back({"check-unfinished", Severity::Error, error.what()});
  }
  const std::lock_guard lock(mutex_);
  outcome_ = std::move(findings);
}

RunningCheck::Report RunningCheck::report() const {
  const std::lock_guard lock(mutex_);
  if (outcome_) return {*outcome_, "done"};
  return {reading_.findings->all(), worker_.joinable() ? "running" : "resting"};
}

}  // namespace robospool::viewer
