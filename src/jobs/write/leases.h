#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/interrupt.h"
#include "base/remote/bucket_folder.h"
#include "jobs/write/scratch_folder.h"

namespace robospool {

/// Locks on ranges of numbers, in a bucket. A run claims a range with an empty object and then lists all claims, so of
/// two that come at once at least one sees the other, and steps back. A thread writes each claim again every few
/// seconds. One that has not been for 15 s, by the server's clock, no longer counts. Safe to use from many threads.
class Leases {
 public:
  using Range = FileLock::Range;

  /// The claims go in `folder`. `scratch` names this run, and knows which others of this machine have ended.
  Leases(const remote::BucketFolder& bucket, std::string folder, const ScratchFolder& scratch);
  ~Leases();

  /// False if another has a claim to any of it, alive or not.
  bool try_once(Range range) { return claim(range).empty(); }
  /// False if another proves to be alive. That takes a few seconds, and waiting out a killed run's claim up to 15.
  bool try_lock(Range range);
  /// Whether one of its claims has all of it.
  bool holds(Range range);
  /// Gives up the ranges that start within this one.
  void unlock(Range range);

  /// Whether a claim has gone unwritten for so long that another run may have taken its range meanwhile.
  bool has_lapsed();
  /// Takes all its ranges anew. False as for try_lock().
  bool retake();

  /// Stops writing the claims, and leaves them for whoever removes their folder.
  void abandon();

 private:
  struct Held {
    Range range;
    /// In seconds since the machine started.
    double valid_until = 0;
  };
  struct Rival {
    int64_t stamp = 0;
    /// The seconds since it was written.
    double age = 0;
  };
  /// By the claim's name.
  using Rivals = std::map<std::string, Rival>;

  /// Returns the claims that stand in its way. If there are none, the range is held.
  Rivals claim(Range range);
  bool stands_in_way(const std::string& name, Range range) const;
  /// Waits until one of them is written again, or all are gone or too old.
  bool is_any_alive(const Rivals& rivals) const;
  void keep_up();
  void write_again(const std::string& name);
  void stop();

  const remote::BucketFolder& bucket_;
  const std::string folder_;
  const ScratchFolder& scratch_;
  std::mutex mutex_;
  std::condition_variable changed_;
  /// By name.
  std::map<std::string, Held> held_;
  std::vector<std::string> released_;
  int64_t claims_made_ = 0;
  StopScope::Flag is_ending_ = false;
  std::thread keeper_;
};

}  // namespace robospool
