#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <sys/types.h>

#include "base/budget.h"
#include "base/resources.h"
#include "loader/prefetcher.h"

namespace robospool {

struct LoaderOptions {
  BatchOptions batch;
  OrderOptions order;
  /// The memory covers batches that have not been taken, kept episodes and the shuffle's buffer. What they leave is the
  /// default size of the cache.
  Resources resources;
  CacheOptions cache;
};

/// Batches for training, from one dataset or a mixture. What they hold depends on the options, the epoch and the rank,
/// never on threads, memory or timing. It has no thread and no position of its own: each Pass has.
/// Safe to use from many threads, and after fork().
class Loader {
 public:
  /// It indexes the sources if the order needs that. Throws Usage for options that do not suit them.
  Loader(std::vector<Source> sources, const LoaderOptions& options);

  const Schedule& schedule() const { return *schedule_; }
  const Gatherer& gatherer() const { return *gatherer_; }
  const PrefetchPlan& prefetch_plan() const { return prefetch_plan_; }

  /// A few hundred bytes that say where a pass stands, and under what options.
  Json save(const Position& position) const;
  /// Throws Usage unless this loader has the order that the state was saved under, or differs only in how many ranks
  /// share a batch of the same total size.
  Position restore(const Json& state) const;
  /// Whether no batch follows. A stream without lengths cannot tell.
  bool is_at_end(const Position& position) const;

 private:
  int64_t ranks_of(const Json& order) const;

  int64_t memory_;
  Budget::Entry grant_ = Budget::memory().grant(memory_);
  /// For the batches, a stream's buffers and the cache of pictures.
  Budget::Entry claim_;
  std::unique_ptr<const Schedule> schedule_;
  std::unique_ptr<const Gatherer> gatherer_;
  PrefetchPlan prefetch_plan_;
};

/// The rest of one epoch. Its threads start when it is first asked for a batch, and again in a child after fork().
/// For one thread at a time.
class Pass {
 public:
  Pass(std::shared_ptr<const Loader> loader, Position start)
      : loader_(std::move(loader)), position_(std::move(start)) {}
  ~Pass() { stop(); }

  /// Whether next() would return at once, or will have before `patience` is spent.
  bool wait(std::chrono::milliseconds patience) { return prefetcher().wait(patience); }

  struct Step {
    /// It may be empty where damage is skipped.
    Batch batch;
    /// Episodes that a stream could not read, and so could not count the steps of.
    std::vector<Error> lost_episodes;
  };
  /// None at the end. Unless damage is skipped, the first in the batch is thrown, and position() stays before it.
  std::optional<Step> next();

  /// Before the batch that next() gives.
  const Position& position() const { return position_; }
  /// Ends its threads, and frees what they had made.
  void stop();

 private:
  Prefetcher& prefetcher();

  const std::shared_ptr<const Loader> loader_;
  Position position_;
  std::unique_ptr<Prefetcher> prefetcher_;
  pid_t process_ = 0;
};

}  // namespace robospool
