#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/interrupt.h"
#include "loader/batch_builder.h"
#include "loader/sampler.h"

namespace robospool {

/// How far ahead of its consumer a Prefetcher works. None of it affects what the batches hold.
struct PrefetchPlan {
  int threads = 1;
  /// The batches that one BatchBuilder fills together.
  int64_t round_batches = 1;
  /// The most that are under way or waiting to be taken. At least `round_batches`.
  int64_t batches_ahead = 1;
};

/// Threads that make the rest of an epoch's batches, for one consumer to take in order. They live as long as it does,
/// and stop within a frame or an episode's read. It does not survive fork().
class Prefetcher {
 public:
  struct Delivery {
    Batch batch;
    Sampler::Draw draw;
  };

  /// The Schedule and the Gatherer must outlive it.
  Prefetcher(const Schedule& schedule, const Gatherer& gatherer, const Position& start,
             const PrefetchPlan& prefetch_plan);
  ~Prefetcher();

  /// Whether take() would return at once, or will have before `patience` is spent.
  bool wait(std::chrono::milliseconds patience);
  /// None at the end. A failure is thrown in its batch's turn, and again by every later call.
  std::optional<Delivery> take();

 private:
  struct Round {
    std::vector<Sampler::Draw> draws;
    std::unique_ptr<BatchBuilder> builder;
    int64_t tasks_started = 0;
    int64_t tasks_done = 0;
    std::exception_ptr failure;
    bool is_done = false;
    std::vector<Batch> batches;
    size_t taken = 0;
  };
  using Lock = std::unique_lock<std::mutex>;

  void work();
  void stop();
  bool can_take() const;
  bool can_plan() const;
  Round* round_with_work() const;
  void plan(Lock& lock);
  int64_t next_round_batches() const;
  bool draw_round(Round& round, std::vector<Sample>& samples);
  void lay_out_tasks(Round& round, std::vector<Sample> samples, Lock& lock);
  void run_task(Round& round, PictureWriter& writer, Lock& lock);

  const Gatherer& gatherer_;
  const PrefetchPlan prefetch_plan_;
  StopScope::Flag stopping_ = false;
  /// Only for the thread that is planning.
  Sampler sampler_;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_batch_;
  std::deque<std::unique_ptr<Round>> rounds_;
  int64_t batches_ahead_ = 0;
  bool is_planning_ = false;
  bool is_planned_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace robospool
