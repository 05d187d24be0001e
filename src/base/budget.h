#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <unordered_set>

#include "base/fork_safe_mutex.h"

namespace robospool {

/// Something of which the process has only so much, however many datasets are open. Work in flight claims what it
/// needs, and the caches share the rest: when they hold too much, the one that holds most lets go of its oldest
/// entries. Safe to use from many threads, and across fork().
class Budget {
 public:
  /// In bytes: the sum of the grants, or without any the default of Resources::memory.
  static Budget& memory();
  /// In descriptors: half of what the process may open.
  static Budget& open_files();

  /// A grant or a claim, which counts for as long as this lives.
  class Entry {
   public:
    Entry() = default;
    Entry(Entry&& other) noexcept;
    Entry& operator=(Entry&& other) noexcept;
    ~Entry();

   private:
    friend class Budget;
    Entry(std::atomic<int64_t>& total, int64_t amount);

    std::atomic<int64_t>* total_ = nullptr;
    int64_t amount_ = 0;
  };

  /// A cache, as its budget sees it. It must be owned by a shared_ptr.
  class Holder : public std::enable_shared_from_this<Holder> {
   public:
    /// Without a budget it stands alone.
    explicit Holder(Budget* budget);
    Holder(const Holder&) = delete;
    virtual ~Holder();

    /// Has the caches shrink if they hold too much. No ForkSafeMutex may be held.
    void settle() const;

   protected:
    /// Tells what it holds now, and whether shrink() would free any of it. Calls must not overlap.
    void report(int64_t held, bool can_shrink);

   private:
    friend class Budget;
    /// Lets go of this much, or as much as it can. Any thread may call it.
    virtual void shrink(int64_t amount) = 0;

    Budget* const budget_;
    int64_t held_ = 0;
    /// `held_`, or zero if it cannot shrink.
    std::atomic<int64_t> spare_ = 0;
  };

  /// What a user allows one command, job or loader.
  [[nodiscard]] Entry grant(int64_t amount);
  /// What no cache can give back, such as episodes in flight. It is never refused: the caches shrink for it, so no
  /// ForkSafeMutex may be held.
  [[nodiscard]] Entry claim(int64_t amount);

  /// What the caches may hold together, and what they do hold.
  int64_t room() const;
  int64_t held() const { return held_; }

 private:
  using DefaultLimit = int64_t (*)();

  explicit Budget(DefaultLimit default_limit) : default_limit_(default_limit) {}
  void settle();
  std::shared_ptr<Holder> largest_holder();

  const DefaultLimit default_limit_;
  std::atomic<int64_t> granted_ = 0;
  std::atomic<int64_t> claimed_ = 0;
  std::atomic<int64_t> held_ = 0;
  ForkSafeMutex mutex_;
  std::unordered_set<Holder*> holders_;
};

}  // namespace robospool
