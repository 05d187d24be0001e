#include "base/control_groups.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "base/text.h"

namespace robospool {
namespace {

/// The process's group for one controller and those above it. Version 2 has no controller's name. A container sees its
/// own group at the top, and may lack the folders below.
std::vector<std::filesystem::path> groups_of(const std::filesystem::path& memberships,
                                             const std::filesystem::path& mounts, std::string_view controller) {
  std::vector folders = {mounts / controller};
  std::ifstream in(memberships);
  // As in "4:cpu,cpuacct:/slurm/uid_1000/job_7".
  for (std::string line; std::getline(in, line);) {
    const size_t names = line.find(':') + 1;
    const size_t group = line.find(":/", names);
    if (group == std::string::npos) continue;
    const std::string_view listed = std::string_view(line).substr(names, group - names);
    if (listed != controller && std::ranges::count(split(listed, ','), controller) == 0) continue;
    for (const auto& name : std::filesystem::path(line.substr(group + 2))) folders.push_back(folders.back() / name);
  }
  return folders;
}

/// Empty where the file is absent, or says "max" or -1.
std::optional<double> read_limit(const std::filesystem::path& file, int position = 0) {
  std::ifstream in(file);
  double value = 0;
  for (int i = 0; i <= position; ++i) in >> value;
  return in && value > 0 ? std::optional(value) : std::nullopt;
}

void tighten(std::optional<double>& quota, std::optional<double> limit, std::optional<double> period = 1) {
  if (limit && period) quota = std::min(quota.value_or(*limit / *period), *limit / *period);
}

}  // namespace

Quotas read_quotas(const std::filesystem::path& memberships, const std::filesystem::path& mounts) {
  Quotas quotas;
  for (const auto& group : groups_of(memberships, mounts, "")) {
    tighten(quotas.cores, read_limit(group / "cpu.max"), read_limit(group / "cpu.max", 1));
    tighten(quotas.bytes, read_limit(group / "memory.max"));
  }
  for (const auto& group : groups_of(memberships, mounts, "cpu")) {
    tighten(quotas.cores, read_limit(group / "cpu.cfs_quota_us"), read_limit(group / "cpu.cfs_period_us"));
  }
  for (const auto& group : groups_of(memberships, mounts, "memory")) {
    tighten(quotas.bytes, read_limit(group / "memory.limit_in_bytes"));
  }
  return quotas;
}

}  // namespace robospool
