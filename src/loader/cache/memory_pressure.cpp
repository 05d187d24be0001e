#include "loader/cache/memory_pressure.h"

#include <atomic>
#include <chrono>

#include "base/control_groups.h"

namespace robospool {
namespace {

constexpr double kLeastShareLeft = 1.0 / 3;
constexpr std::chrono::milliseconds kLookEvery(50);

}  // namespace

bool is_memory_short() {
  static std::atomic<std::chrono::steady_clock::time_point> next_look;
  static std::atomic<bool> is_short = false;
  const auto now = std::chrono::steady_clock::now();
  if (auto due = next_look.load(); now >= due && next_look.compare_exchange_strong(due, now + kLookEvery)) {
    is_short = share_of_memory_left() < kLeastShareLeft;
  }
  return is_short;
}

}  // namespace robospool
