#include "platform/machine.h"

#include <gtest/gtest.h>

#include <limits>

#include "support/temp_folder.h"

namespace foveal {
namespace {

TEST(Machine, KeepsWithinAnAncestorsQuota) {
  const TempFolder root;
  root.write("proc/self/cgroup", "0::/pod/job\n");
  root.write("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  EXPECT_EQ(quota_of_cores(root.path()), std::numeric_limits<int>::max());
  root.write("sys/fs/cgroup/pod/cpu.max", "50000 100000\n");
  EXPECT_EQ(quota_of_cores(root.path()), 1);
}

TEST(Machine, SeesThatItsParentHasBoundItToSomeCores) {
  const TempFolder root;
  root.write("proc/self/status", "PPid:\t7\nCpus_allowed:\t00,000000ff\nCpus_allowed_list:\t0-7\n");
  root.write("proc/7/status", "Cpus_allowed:\tff,00000000\n");
  EXPECT_FALSE(has_fewer_cores_than_parent(root.path()));
  root.write("proc/7/status", "Cpus_allowed:\t01,000000ff\n");
  EXPECT_TRUE(has_fewer_cores_than_parent(root.path()));
}

TEST(Machine, ReadsTheQuotaOfTheOlderCgroups) {
  const TempFolder root;
  root.write("proc/self/cgroup", "4:cpu,cpuacct:/\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "765000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota_of_cores(root.path()), 8);
}

TEST(Machine, CountsThePageCacheOfACgroupAsAvailable) {
  const TempFolder root;
  root.write("proc/meminfo", "MemTotal: 900 kB\nMemAvailable: 100 kB\n");
  EXPECT_EQ(available_memory(root.path()), 102400);
  root.write("proc/self/cgroup", "0::/job\n");
  root.write("sys/fs/cgroup/job/memory.max", "9000\n");
  root.write("sys/fs/cgroup/job/memory.current", "8000\n");
  root.write("sys/fs/cgroup/job/memory.stat", "anon 5000\ninactive_file 2000\nactive_file 1000\n");
  EXPECT_EQ(available_memory(root.path()), 4000);
}

}  // namespace
}  // namespace foveal
