#pragma once

#include <filesystem>
#include <optional>

namespace robospool {

/// The tightest quotas on a process's control groups, of either version, and on the groups above them.
struct Quotas {
  std::optional<double> cores;
  std::optional<double> bytes;
};

Quotas read_quotas(const std::filesystem::path& memberships = "/proc/self/cgroup",
                   const std::filesystem::path& mounts = "/sys/fs/cgroup");

/// The least share that is left now of the machine's memory, or of the limit of any of those groups. The page cache
/// counts as left.
double share_of_memory_left(const std::filesystem::path& memberships = "/proc/self/cgroup",
                            const std::filesystem::path& mounts = "/sys/fs/cgroup",
                            const std::filesystem::path& machine = "/proc/meminfo");

}  // namespace robospool
