// Batches are made in rounds, each filled by one BatchBuilder. Every thread runs the same loop: take a task of the
// oldest round that has one, else draw the next round's samples if there is room ahead of the consumer, else sleep.

#include "loader/prefetcher.h"

#include <algorithm>

namespace robospool {
namespace {

template <typename Work>
std::exception_ptr failure_of(const Work& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

Prefetcher::Prefetcher(const Schedule& schedule, const Gatherer& gatherer, const Position& start,
                       const PrefetchPlan& prefetch_plan)
    : gatherer_(gatherer), prefetch_plan_(prefetch_plan), sampler_(schedule, gatherer, start, prefetch_plan.threads) {
  try {
    for (int i = 0; i < prefetch_plan.threads; ++i) threads_.emplace_back([this] { work(); });
  } catch (...) {
    stop();
    throw;
  }
}

Prefetcher::~Prefetcher() { stop(); }

void Prefetcher::stop() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool Prefetcher::can_take() const { return rounds_.empty() ? is_planned_ : rounds_.front()->is_done; }

bool Prefetcher::can_plan() const {
  return !is_planning_ && !is_planned_ && batches_ahead_ + prefetch_plan_.round_batches <= prefetch_plan_.batches_ahead;
}

Prefetcher::Round* Prefetcher::round_with_work() const {
  const auto found = std::ranges::find_if(
      rounds_, [](const auto& round) { return round->builder && round->tasks_started < round->builder->task_count(); });
  return found == rounds_.end() ? nullptr : found->get();
}

bool Prefetcher::wait(std::chrono::milliseconds patience) {
  Lock lock(mutex_);
  return can_take() || (patience.count() > 0 && has_batch_.wait_for(lock, patience, [&] { return can_take(); }));
}

std::optional<Prefetcher::Delivery> Prefetcher::take() {
  Lock lock(mutex_);
  has_batch_.wait(lock, [&] { return can_take(); });
  if (rounds_.empty()) return std::nullopt;
  Round& round = *rounds_.front();
  if (round.failure) std::rethrow_exception(round.failure);
  Delivery delivery{std::move(round.batches[round.taken]), std::move(round.draws[round.taken])};
  if (++round.taken == round.batches.size()) rounds_.pop_front();
  --batches_ahead_;
  const bool has_room = can_plan();
  lock.unlock();
  if (has_room) has_work_.notify_one();
  return delivery;
}

/// Planning has no thread of its own: a thread that finds no task draws the next round.
void Prefetcher::work() {
  const StopScope scope(&stopping_);
  const std::shared_ptr<PictureWriter> writer = gatherer_.borrow_writer();
  for (Lock lock(mutex_); !stopping_;) {
    if (Round* round = round_with_work()) {
      run_task(*round, *writer, lock);
    } else if (can_plan()) {
      plan(lock);
    } else {
      has_work_.wait(lock);
    }
  }
}

/// A round never straddles two buffers of Shuffle::Block. Other rounds start small, so that the first batch comes soon.
int64_t Prefetcher::next_round_batches() const {
  return std::min(prefetch_plan_.round_batches,
                  sampler_.batches_left_in_buffer().value_or(sampler_.batches_drawn() + 1));
}

/// Returns whether the epoch goes on.
bool Prefetcher::draw_round(Round& round, std::vector<Sample>& samples) {
  const int64_t count = next_round_batches();
  while (std::ssize(round.draws) < count) {
    std::optional<Sampler::Draw> draw = sampler_.draw(samples);
    if (!draw) return false;
    round.draws.push_back(std::move(*draw));
  }
  return true;
}

/// Only the drawing must be in order. The next round is drawn while this one's tasks are laid out.
void Prefetcher::plan(Lock& lock) {
  is_planning_ = true;
  lock.unlock();
  auto drawn = std::make_unique<Round>();
  Round& round = *drawn;
  std::vector<Sample> samples;
  bool goes_on = false;
  round.failure = failure_of([&] { goes_on = draw_round(round, samples); });
  round.is_done = round.failure != nullptr;
  const bool has_tasks = !round.failure && !round.draws.empty();
  lock.lock();
  is_planning_ = false;
  is_planned_ = !goes_on;
  batches_ahead_ += std::ssize(round.draws);
  if (has_tasks || round.failure) rounds_.push_back(std::move(drawn));
  if (is_planned_) has_batch_.notify_one();
  if (can_plan()) has_work_.notify_one();
  if (has_tasks) lay_out_tasks(round, std::move(samples), lock);
}

void Prefetcher::lay_out_tasks(Round& round, std::vector<Sample> samples, Lock& lock) {
  lock.unlock();
  std::unique_ptr<BatchBuilder> builder;
  const std::exception_ptr failure = failure_of([&] {
    std::vector<int64_t> sizes(round.draws.size());
    std::ranges::transform(round.draws, sizes.begin(), &Sampler::Draw::size);
    builder = std::make_unique<BatchBuilder>(gatherer_, std::move(samples), sizes);
  });
  lock.lock();
  round.builder = std::move(builder);
  round.failure = failure;
  round.is_done = failure != nullptr;
  failure ? has_batch_.notify_one() : has_work_.notify_all();
}

void Prefetcher::run_task(Round& round, PictureWriter& writer, Lock& lock) {
  const int64_t task = round.tasks_started++;
  lock.unlock();
  std::exception_ptr failure = failure_of([&] { round.builder->run(task, writer); });
  lock.lock();
  if (!round.failure) round.failure = failure;
  if (++round.tasks_done < round.builder->task_count()) return;

  std::unique_ptr<BatchBuilder> builder = std::move(round.builder);
  failure = round.failure;
  lock.unlock();
  if (!failure) failure = failure_of([&] { round.batches = builder->finish(); });
  builder.reset();
  lock.lock();
  round.failure = failure;
  round.is_done = true;
  has_batch_.notify_one();
}

}  // namespace robospool
