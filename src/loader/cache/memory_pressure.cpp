#include "loader/cache/memory_pressure.h"

#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <string>

namespace robospool {
namespace {

constexpr double kLeastShareLeft = 1.0 / 3;
constexpr std::chrono::milliseconds kLookEvery(50);

/// Of a file whose lines each begin with a name and a number.
std::map<std::string, double> figures_in(const std::filesystem::path& file) {
  std::map<std::string, double> figures;
  std::ifstream in(file);
  for (std::string name; in >> name >> figures[name];) in.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  return figures;
}

bool is_group_short(const std::filesystem::path& group, bool is_version_2) {
  double limit = 0;
  std::ifstream(group / (is_version_2 ? "memory.max" : "memory.limit_in_bytes")) >> limit;
  if (limit <= 0) return false;
  auto used = figures_in(group / "memory.stat");
  return (is_version_2 ? used["anon"] + used["shmem"] : used["total_rss"] + used["total_shmem"]) >
         (1 - kLeastShareLeft) * limit;
}

bool is_short_now() {
  auto machine = figures_in("/proc/meminfo");
  if (machine["MemAvailable:"] < kLeastShareLeft * machine["MemTotal:"]) return true;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const bool is_version_2 = line.starts_with("0::/");
    if (!is_version_2 && line.find(":memory:/") == std::string::npos) continue;
    std::filesystem::path group = is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    if (is_group_short(group, is_version_2)) return true;
    for (const auto& name : std::filesystem::path(line.substr(line.find('/') + 1))) {
      if (is_group_short(group /= name, is_version_2)) return true;
    }
  }
  return false;
}

}  // namespace

bool is_memory_short() {
  static std::atomic<std::chrono::steady_clock::time_point> next_look;
  static std::atomic<bool> is_short = false;
  const auto now = std::chrono::steady_clock::now();
  if (auto due = next_look.load(); now >= due && next_look.compare_exchange_strong(due, now + kLookEvery)) {
    is_short = is_short_now();
  }
  return is_short;
}

}  // namespace robospool
