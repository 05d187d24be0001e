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

}  // namespace robospool
