#include "base/remote/requests.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <random>
#include <thread>

#include <pthread.h>

#include "base/error.h"
#include "base/fork_safe_mutex.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "base/remote/per_process.h"
#include "base/text.h"

namespace robospool::remote {
namespace {

constexpr double kFirstPause = 0.1;
constexpr double kLongestPause = 20;
/// The Hub counts requests in windows of five minutes.
constexpr double kLongestWait = 310;

/// Counts the attempts under way, and can hold new ones back.
class Gate {
 public:
  void lock() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closers_ == 0; });
    ++inside_;
  }
  void unlock() { change(inside_, -1); }

  void close() {
    std::unique_lock lock(mutex_);
    ++closers_;
    changed_.wait(lock, [&] { return inside_ == 0; });
  }
  void reopen() { change(closers_, -1); }

 private:
  void change(int& count, int by) {
    const std::lock_guard lock(mutex_);
    count += by;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  int inside_ = 0;
  int closers_ = 0;
};

Gate& gate() {
  [[maybe_unused]] static const int registered = [] {
    // Handlers run last to first. Attempts take these mutexes, so they must end before fork() collects them all.
    const ForkSafeMutex registers_its_handlers;
    return pthread_atfork([] { gate().close(); }, [] { gate().reopen(); }, nullptr);
  }();
  return per_process<Gate>();
}

int64_t retry_limit() {
  const std::string text = setting({"ROBOSPOOL_RETRIES"}, "10");
  const auto limit = parse_integer(text);
  if (!limit || *limit < 0) throw Error(ErrorKind::Usage, "ROBOSPOOL_RETRIES must be a count, not '{}'", text);
  return *limit;
}

void pause_for(double seconds) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (Clock::now() < end) {
    check_interrupt();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

/// Spread out, so that the clients that one outage stopped do not all come back together.
double jittered(double seconds) {
  std::random_device source;
  return std::uniform_real_distribution(seconds / 2, seconds)(source);
}

/// Many threads meet the same limit, and one of them tells.
void announce_wait(const TransientFailure& failure, double seconds) {
  static std::atomic<time_t> silent_until = 0;
  const time_t now = time(nullptr);
  if (silent_until.exchange(now + static_cast<time_t>(seconds)) > now) return;
  Progress::print(fmt::format("waiting {}, as the server asks: {}", format_duration(seconds), failure.cause));
}

}  // namespace

void with_retries(const std::function<void()>& attempt) {
  const int64_t limit = retry_limit();
  double pause = kFirstPause;
  for (int64_t retries = 0;; ++retries, pause = std::min(2 * pause, kLongestPause)) {
    try {
      const std::lock_guard pass(gate());
      return attempt();
    } catch (const TransientFailure& failure) {
      if (retries == limit) {
        throw Error(ErrorKind::Io, "{} (tried {})", failure.cause, counted(retries + 1, "time"))
            .advise("Check the network and the endpoint. ROBOSPOOL_RETRIES sets how often a request is repeated.");
      }
      const double asked = std::min(failure.wait_seconds, kLongestWait);
      if (asked > kLongestPause) announce_wait(failure, asked);
      pause_for(asked + jittered(pause));
    }
  }
}

void pause_about(double seconds) { pause_for(jittered(seconds)); }

void guard_requests_against_fork() { gate(); }

void end_requests_at_exit() {
  std::atexit([] { gate().close(); });
}

std::string setting(std::initializer_list<const char*> names, const std::string& otherwise) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return otherwise;
}

}  // namespace robospool::remote
