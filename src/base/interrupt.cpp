#include "base/interrupt.h"

#include <atomic>
#include <utility>

#include "base/error.h"

namespace robospool {
namespace {

std::atomic<bool> stop_requested = false;
thread_local const StopScope::Flag* scope_flag = nullptr;

}  // namespace

void set_interrupted(bool interrupted) { stop_requested = interrupted; }

void check_interrupt() {
  if (stop_requested || (scope_flag != nullptr && *scope_flag)) throw Error(ErrorKind::Interrupted, "interrupted");
}

StopScope::StopScope(const Flag* flag) : outer_(std::exchange(scope_flag, flag)) {}

StopScope::~StopScope() { scope_flag = outer_; }

const StopScope::Flag* StopScope::current() { return scope_flag; }

}  // namespace robospool
