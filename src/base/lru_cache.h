#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include <unistd.h>

#include "base/budget.h"
#include "base/fork_safe_mutex.h"

namespace robospool {

/// Keeps the values used last, up to a total cost. Safe to use from many threads, and across fork().
template <typename Key, typename Value>
class LruCache {
 public:
  using Pointer = std::shared_ptr<const Value>;
  using CostOf = std::function<int64_t(const Value&)>;

  /// What one thread last had from a cache.
  struct Hint {
    Key key{};
    std::weak_ptr<const Value> value;
    int uses = 0;
  };

  /// Keeps up to `count` values, outside any budget.
  explicit LruCache(int64_t count) : LruCache(nullptr, count, {}, 1) {}
  /// Keeps up to `bytes`, as far as the process's memory goes. The newest `least` values are kept whatever they cost,
  /// so that threads which each need one do not evict each other's.
  LruCache(int64_t bytes, CostOf bytes_of, int64_t least = 1)
      : LruCache(&Budget::memory(), bytes, std::move(bytes_of), least) {}
  /// Draws on `budget`, if there is one. Without `cost_of`, each value costs 1.
  LruCache(Budget* budget, int64_t capacity, CostOf cost_of = {}, int64_t least = 0)
      : cost_of_(std::move(cost_of)), state_(std::make_shared<State>(budget, capacity, least)) {}
  LruCache(const LruCache&) = delete;

  /// The value for `key`, from `load()` (which returns a Pointer) if it is not here. Threads that want the same key
  /// wait for one load. A load that throws is not remembered: each thread that waited tries for itself.
  template <typename Load>
  Pointer get(const Key& key, const Load& load) {
    State& state = *state_;
    for (;;) {
      std::unique_lock lock(state.mutex);
      if (const auto found = state.positions.find(key); found != state.positions.end()) {
        state.recent.splice(state.recent.begin(), state.recent, found->second);
        return found->second->value;
      }
      // A load begun by the process that we were forked from will never end here.
      const auto underway = state.loads.find(key);
      if (underway == state.loads.end() || underway->second.process != getpid()) return load_and_keep(key, load, lock);
      const std::shared_future<Pointer> outcome = underway->second.outcome;
      lock.unlock();
      if (Pointer value = outcome.get()) return value;
    }
  }

  /// The same, for a cache that every thread asks all the time. Asking for the key in this thread's `hint` takes no
  /// lock, except now and then to keep the value recent. A hint serves one cache only.
  template <typename Load>
  Pointer get(const Key& key, const Load& load, Hint& hint) {
    constexpr int kUsesWithoutLock = 32;
    if (hint.key == key && ++hint.uses < kUsesWithoutLock) {
      if (Pointer value = hint.value.lock()) return value;
    }
    Pointer value = get(key, load);
    hint = {key, value};
    return value;
  }

  bool contains(const Key& key) {
    const std::lock_guard lock(state_->mutex);
    return state_->positions.contains(key);
  }

 private:
  struct Item {
    Key key;
    Pointer value;
    int64_t cost;
  };
  struct Loading {
    pid_t process;
    std::shared_future<Pointer> outcome;
  };

  /// Apart from the cache, since the budget may be shrinking it just as the cache ends.
  struct State final : Budget::Holder {
    State(Budget* budget, int64_t capacity, int64_t least) : Holder(budget), capacity(capacity), least(least) {}

    /// Returns what had to go, to be destroyed outside the lock.
    std::list<Item> evict_down_to(int64_t cost) {
      std::list<Item> evicted;
      while (total_cost > cost && std::ssize(recent) > least) {
        total_cost -= recent.back().cost;
        positions.erase(recent.back().key);
        evicted.splice(evicted.end(), recent, std::prev(recent.end()));
      }
      report(total_cost, std::ssize(recent) > least);
      return evicted;
    }

    std::list<Item> insert(Item item) {
      total_cost += item.cost;
      recent.push_front(std::move(item));
      positions[recent.front().key] = recent.begin();
      return evict_down_to(capacity);
    }

    void shrink(int64_t amount) override {
      std::list<Item> evicted;
      const std::lock_guard lock(mutex);
      evicted = evict_down_to(total_cost - amount);
    }

    const int64_t capacity;
    const int64_t least;
    ForkSafeMutex mutex;
    std::list<Item> recent;
    std::map<Key, typename std::list<Item>::iterator> positions;
    std::map<Key, Loading> loads;
    int64_t total_cost = 0;
  };

  template <typename Load>
  Pointer load_and_keep(const Key& key, const Load& load, std::unique_lock<ForkSafeMutex>& lock) {
    std::promise<Pointer> promise;
    state_->loads[key] = {getpid(), promise.get_future().share()};
    lock.unlock();
    Pointer value;
    std::exception_ptr failure;
    try {
      value = load();
    } catch (...) {
      failure = std::current_exception();
    }
    const int64_t cost = value && cost_of_ ? cost_of_(*value) : 1;
    lock.lock();
    state_->loads.erase(key);
    const std::list<Item> evicted = value ? state_->insert({key, value, cost}) : std::list<Item>();
    lock.unlock();
    promise.set_value(value);
    if (failure) std::rethrow_exception(failure);
    state_->settle();
    return value;
  }

  const CostOf cost_of_;
  const std::shared_ptr<State> state_;
};

}  // namespace robospool
