#include "base/budget.h"

#include <filesystem>

#include "base/control_groups.h"
#include "base/lru_cache.h"
#include "base/parallel.h"
#include "support/scratch.h"

namespace robospool {
namespace {

/// So large that what other tests have left in the process's caches does not matter. Nothing is allocated.
constexpr int64_t kUnit = int64_t{1} << 36;
/// The caches get three quarters of it.
constexpr int64_t kGrantForTwenty = 27 * kUnit + kUnit / 2;

/// Each value costs one unit.
struct Units {
  explicit Units(int64_t least = 0) : cache(1000 * kUnit, [](int) { return kUnit; }, least) {}

  void fill(int count) {
    for (int key = 0; key < count; ++key) cache.get(key, [&] { return std::make_shared<int>(key); });
  }
  int size() {
    int count = 0;
    for (int key = 0; key < 100; ++key) count += cache.contains(key) ? 1 : 0;
    return count;
  }

  LruCache<int, int> cache;
};

TEST(Budget, TakesFromTheLargestCache) {
  const Budget::Entry grant = Budget::memory().grant(kGrantForTwenty);
  Units small;
  Units first;
  Units second;
  small.fill(2);
  first.fill(50);
  EXPECT_EQ(first.size(), 18);
  second.fill(50);
  EXPECT_EQ(small.size(), 2);
  EXPECT_EQ(first.size() + second.size(), 18);
  EXPECT_NEAR(first.size(), 9, 1);
  EXPECT_TRUE(first.cache.contains(49));
}

TEST(Budget, CachesMakeRoomForAClaim) {
  const Budget::Entry grant = Budget::memory().grant(kGrantForTwenty);
  Units units(/*least=*/4);
  units.fill(50);
  {
    const Budget::Entry claim = Budget::memory().claim(16 * kUnit);
    EXPECT_EQ(units.size(), 8);
    const Budget::Entry too_much = Budget::memory().claim(100 * kUnit);
    EXPECT_EQ(units.size(), 4);
  }
  units.fill(50);
  EXPECT_EQ(units.size(), 20);
}

TEST(Budget, CachesMayEndWhileOthersFill) {
  const Budget::Entry grant = Budget::memory().grant(10 * kUnit);
  parallel_for(400, 8, [](int64_t) { Units().fill(20); });
  EXPECT_LT(Budget::memory().held(), kUnit);
}

TEST(LruCache, AHintNeverGivesAnotherKeysValueOrKeepsOneAlive) {
  LruCache<int, int> cache(1);
  LruCache<int, int>::Hint hint;
  int loads = 0;
  const auto load = [&] { return std::make_shared<int>(++loads); };
  for (int i = 0; i < 100; ++i) EXPECT_EQ(*cache.get(0, load, hint), 1);
  EXPECT_EQ(*cache.get(1, load, hint), 2);
  cache.get(2, load);
  EXPECT_EQ(*cache.get(1, load, hint), 4);
}

TEST(ParallelRuns, DoesEachOnceAndThrowsTheFirstFailure) {
  std::vector<int> done(10'007);
  parallel_runs(std::ssize(done), 4, [&](int64_t i) { ++done[i]; });
  EXPECT_THAT(done, ::testing::Each(1));
  const auto work = [](int64_t i) {
    if (i >= 70) throw Error(ErrorKind::Corrupt, "item {}.", i);
  };
  for (int round = 0; round < 20; ++round) EXPECT_ERROR(parallel_runs(10'007, 4, work), Corrupt, "item 70.");
}

Quotas quotas_with(const std::string& memberships, const std::map<std::string, std::string>& files) {
  const ScratchFolder folder;
  write_file(folder / "cgroup", memberships);
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories((folder / name).parent_path());
    write_file(folder / name, content);
  }
  return read_quotas(folder / "cgroup", folder / ".");
}

TEST(Quotas, AreThoseOfASlurmJobUnderVersion1) {
  const std::string unlimited = "9223372036854771712\n";
  const Quotas quotas = quotas_with("5:cpuset:/other\n4:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/slurm\n0::/\n",
                                    {{"memory/memory.limit_in_bytes", unlimited},
                                     {"memory/slurm/job_7/memory.limit_in_bytes", "17179869184\n"},
                                     {"memory/slurm/job_7/step_0/memory.limit_in_bytes", unlimited},
                                     {"memory/slurm/job_8/memory.limit_in_bytes", "1000\n"},
                                     {"cpu/cpu.cfs_quota_us", "-1\n"},
                                     {"cpu/cpu.cfs_period_us", "100000\n"},
                                     {"cpu/slurm/cpu.cfs_quota_us", "250000\n"},
                                     {"cpu/slurm/cpu.cfs_period_us", "100000\n"}});
  EXPECT_EQ(quotas.bytes, 17179869184.0);
  EXPECT_EQ(quotas.cores, 2.5);
}

TEST(Quotas, AreTheTightestAboveUnderVersion2) {
  const Quotas quotas = quotas_with(
      "0::/a/b\n", {{"a/memory.max", "2000\n"}, {"a/b/memory.max", "max\n"}, {"a/b/cpu.max", "max 100000\n"}});
  EXPECT_EQ(quotas.bytes, 2000);
  EXPECT_EQ(quotas.cores, std::nullopt);
}

TEST(MemoryLeft, IsTheLeastShareOfTheMachineAndOfEachGroup) {
  const ScratchFolder folder;
  const auto share = [&] { return share_of_memory_left(folder / "cgroup", folder / ".", folder / "meminfo"); };
  write_file(folder / "cgroup", "4:memory:/job\n0::/job\n");
  write_file(folder / "meminfo", "MemTotal: 800 kB\nMemFree: 8 kB\nMemAvailable: 600 kB\n");
  EXPECT_EQ(share(), 0.75);
  std::filesystem::create_directories(folder / "job");
  write_file(folder / "job/memory.max", "1000\n");
  write_file(folder / "job/memory.stat", "anon 400\nfile 500\nshmem 100\n");
  EXPECT_EQ(share(), 0.5);
  std::filesystem::create_directories(folder / "memory/job");
  write_file(folder / "memory/job/memory.limit_in_bytes", "1000\n");
  write_file(folder / "memory/job/memory.stat", "total_rss 700\ntotal_shmem 50\n");
  EXPECT_EQ(share(), 0.25);
}

}  // namespace
}  // namespace robospool
