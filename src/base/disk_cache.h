#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <span>

#include "base/fork_safe_mutex.h"
#include "base/hash.h"
#include "base/output.h"

namespace robospool {

/// Values in a folder on a local disk, which any threads and processes may share. A key always stands for the same
/// bytes. Whatever goes wrong after it is opened (a kill, damage, a full disk) costs only a miss.
///
/// Values come in groups, such as the pictures of one dataset at one size. A full cache makes room by deleting groups
/// that no open cache has used, the longest unused first, and otherwise takes nothing more. Under a shuffle, replacing
/// one value in use by another would gain nothing.
class DiskCache {
 public:
  struct Key {
    Digest group;
    Digest value;
  };

  /// The default limit is half of the room that the disk has for it. Throws Io if it cannot write there.
  DiskCache(const LocalPath& folder, std::optional<int64_t> limit);
  DiskCache(const DiskCache&) = delete;
  ~DiskCache();

  /// Whether it had the value, whole and of this size. `out` may be overwritten even if not.
  bool read(const Key& key, std::span<uint8_t> out);
  /// Whether it was stored, which it is only if `headroom` bytes then remain for values that are worth more.
  bool write(const Key& key, std::span<const uint8_t> value, int64_t headroom = 0);

  /// What all its users have stored.
  int64_t size() const;
  int64_t limit() const { return limit_; }

 private:
  class Ledger;
  using Clock = std::chrono::steady_clock;

  LocalPath path_of(const Key& key) const;
  void use(const Digest& group);
  bool reserve(int64_t bytes, int64_t headroom);
  void release(int64_t bytes);
  int64_t evict(int64_t bytes) const;

  const LocalPath folder_;
  int64_t limit_ = 0;
  /// Holds a shared lock on one byte for each of `groups_`.
  int users_ = -1;
  ForkSafeMutex mutex_;
  std::set<Digest> groups_;
  /// Until then, writes that need `refused_` bytes or more are not tried.
  std::atomic<Clock::time_point> retry_at_;
  std::atomic<int64_t> refused_ = 0;
};

}  // namespace robospool
