#include "base/control_groups.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <map>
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

/// Of a file whose lines each begin with a name and a number.
std::map<std::string, double> figures_in(const std::filesystem::path& file) {
  std::map<std::string, double> figures;
  std::ifstream in(file);
  for (std::string name; in >> name >> figures[name];) in.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  return figures;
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

double share_of_memory_left(const std::filesystem::path& memberships, const std::filesystem::path& mounts,
                            const std::filesystem::path& machine) {
  auto whole = figures_in(machine);
  double share = whole["MemTotal:"] > 0 ? whole["MemAvailable:"] / whole["MemTotal:"] : 1;
  const auto heed = [&](std::string_view controller, const char* limit_file, const char* own, const char* shared) {
    for (const auto& group : groups_of(memberships, mounts, controller)) {
      const std::optional<double> limit = read_limit(group / limit_file);
      if (!limit) continue;
      auto used = figures_in(group / "memory.stat");
      share = std::min(share, 1 - (used[own] + used[shared]) / *limit);
    }
  };
  heed("", "memory.max", "anon", "shmem");
  heed("memory", "memory.limit_in_bytes", "total_rss", "total_shmem");
  return share;
}

}  // namespace robospool
