#pragma once

#include <atomic>

namespace robospool {

/// Asks every job in this process to stop, or withdraws the request. Safe in a signal handler.
void set_interrupted(bool interrupted);

/// Throws Interrupted if a stop was asked for. Long loops call it at least a few times a second.
void check_interrupt();

/// Lets one job of a process be stopped while others go on. As long as it lives, check_interrupt() also heeds `flag` on
/// this thread, and on the threads that parallel_for() starts from it.
class StopScope {
 public:
  using Flag = std::atomic<bool>;

  explicit StopScope(const Flag* flag);
  ~StopScope();
  StopScope(const StopScope&) = delete;

  /// This thread's flag, or null.
  static const Flag* current();

 private:
  const Flag* const outer_;
};

}  // namespace robospool
