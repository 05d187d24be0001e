#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
#include <vector>

namespace robospool {

/// Work that goes on beside the threads that start it, each piece on a thread of its own, since it waits for a network
/// and not for a core. Safe to use from many threads.
class Uploads {
 public:
  ~Uploads() { wait(); }

  /// Waits until fewer than `most` are under way. Throws the failure of an earlier one, if there is any.
  void start(int most, std::function<void()> work);
  /// Waits for all, and throws the first failure.
  void finish();
  void wait();

 private:
  void throw_failure() const;

  std::mutex mutex_;
  std::condition_variable changed_;
  int under_way_ = 0;
  std::exception_ptr failure_;
  std::vector<std::future<void>> threads_;
};

}  // namespace robospool
