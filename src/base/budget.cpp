#include "base/budget.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include <sys/resource.h>

#include "base/resources.h"

namespace robospool {
namespace {

constexpr rlim_t kMostDescriptors = 16384;
/// Keeps the sums far from overflow.
constexpr int64_t kLargestEntry = int64_t{1} << 48;
/// The caches keep this fraction of the limit whatever is claimed, since some work is quadratic without them.
constexpr int64_t kLeastRoomDivisor = 8;
/// This fraction of their memory goes to what the caches cannot count: gaps in the heap, and libraries' structures.
constexpr int64_t kAllocatorDivisor = 4;
/// They shrink by this fraction at a time, so that the search for the largest is rare.
constexpr int64_t kSlackDivisor = 64;

int64_t half_of_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int64_t>(std::min(limit.rlim_cur, kMostDescriptors) / 2);
}

}  // namespace

// Neither is ever destroyed: threads may outlive main().
Budget& Budget::memory() {
  static auto& budget = *new Budget([] { return Resources().memory; });
  return budget;
}

Budget& Budget::open_files() {
  static auto& budget = *new Budget(half_of_descriptors);
  return budget;
}

Budget::Entry::Entry(std::atomic<int64_t>& total, int64_t amount)
    : total_(&total), amount_(std::clamp<int64_t>(amount, 0, kLargestEntry)) {
  total += amount_;
}

Budget::Entry::Entry(Entry&& other) noexcept : total_(std::exchange(other.total_, nullptr)), amount_(other.amount_) {}

Budget::Entry& Budget::Entry::operator=(Entry&& other) noexcept {
  std::swap(total_, other.total_);
  std::swap(amount_, other.amount_);
  return *this;
}

Budget::Entry::~Entry() {
  if (total_ != nullptr) *total_ -= amount_;
}

Budget::Holder::Holder(Budget* budget) : budget_(budget) {
  if (budget_ == nullptr) return;
  const std::lock_guard lock(budget_->mutex_);
  budget_->holders_.insert(this);
}

Budget::Holder::~Holder() {
  if (budget_ == nullptr) return;
  budget_->held_ -= held_;
  const std::lock_guard lock(budget_->mutex_);
  budget_->holders_.erase(this);
}

void Budget::Holder::settle() const {
  if (budget_ != nullptr) budget_->settle();
}

void Budget::Holder::report(int64_t held, bool can_shrink) {
  if (budget_ == nullptr) return;
  budget_->held_ += held - std::exchange(held_, held);
  spare_ = can_shrink ? held : 0;
}

Budget::Entry Budget::grant(int64_t amount) { return {granted_, amount}; }

Budget::Entry Budget::claim(int64_t amount) {
  Entry entry(claimed_, amount);
  settle();
  return entry;
}

int64_t Budget::room() const {
  const int64_t granted = granted_;
  const int64_t limit = granted > 0 ? granted : default_limit_();
  const int64_t left = limit - claimed_;
  const int64_t overhead = this == &memory() ? left / kAllocatorDivisor : 0;
  return std::max(left - overhead, limit / kLeastRoomDivisor);
}

void Budget::settle() {
  const int64_t most = room();
  const int64_t step = most / kSlackDivisor + 1;
  while (held_ > most) {
    const std::shared_ptr<Holder> largest = largest_holder();
    if (!largest) return;
    largest->shrink(step);
  }
}

std::shared_ptr<Budget::Holder> Budget::largest_holder() {
  // It is owned only outside the lock, since its last owner destroys it.
  std::weak_ptr<Holder> largest;
  {
    const std::lock_guard lock(mutex_);
    int64_t most = 0;
    for (Holder* holder : holders_) {
      const int64_t spare = holder->spare_;
      if (spare <= most || holder->weak_from_this().expired()) continue;
      most = spare;
      largest = holder->weak_from_this();
    }
  }
  return largest.lock();
}

}  // namespace robospool
