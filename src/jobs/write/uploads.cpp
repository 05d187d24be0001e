#include "jobs/write/uploads.h"

#include <chrono>

#include "base/error.h"
#include "base/interrupt.h"

namespace robospool {

/// Each thread gets a copy, since it may add to the Error.
void Uploads::throw_failure() const try {
  if (failure_) std::rethrow_exception(failure_);
} catch (const Error& error) {
  throw Error(error);
}

void Uploads::start(int most, std::function<void()> work) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return under_way_ < most || failure_; });
  throw_failure();
  std::erase_if(threads_, [](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  threads_.push_back(std::async(std::launch::async, [this, work = std::move(work), stop = StopScope::current()] {
    const StopScope scope(stop);
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard done(mutex_);
    if (!failure_) failure_ = failure;
    --under_way_;
    changed_.notify_all();
  }));
  ++under_way_;
}

void Uploads::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return under_way_ == 0; });
  threads_.clear();
}

void Uploads::finish() {
  wait();
  const std::lock_guard lock(mutex_);
  throw_failure();
}

}  // namespace robospool
