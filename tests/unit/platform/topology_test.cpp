#include "platform/topology.h"

#include <gmock/gmock.h>

#include <cstdlib>

namespace foveal {
namespace {

using testing::ElementsAre;

std::vector<Core> cores_of(const char* machine) {
  setenv("HWLOC_SYNTHETIC", machine, 1);
  std::vector<Core> cores = read_cores();
  unsetenv("HWLOC_SYNTHETIC");
  return cores;
}

TEST(Topology, CountsSiblingThreadsAsOneCore) {
  const std::vector<Core> cores = cores_of("package:1 core:3 pu:2");
  ASSERT_EQ(cores.size(), 3);
  EXPECT_THAT(cores[2].cpus, ElementsAre(4, 5));
  EXPECT_FALSE(cores[2].has_far_memory);
}

TEST(Topology, GivesEachRankOneNodeThoughTheSystemNumbersTheirCoresInTurn) {
  const std::vector<Core> cores = cores_of("package:2 [numa] core:2 pu:1(indexes=0,2,1,3)");
  const std::vector<Core> second = cores_of_rank(cores, 2, 1, 2);
  ASSERT_EQ(second.size(), 2);
  EXPECT_THAT(second[0].cpus, ElementsAre(1));
  EXPECT_THAT(second[1].cpus, ElementsAre(3));
  EXPECT_TRUE(second[0].has_far_memory);
}

TEST(Topology, PinsNothingUnlessTheThreadsFillTheMachine) {
  const std::vector<Core> cores(8);
  EXPECT_EQ(cores_of_rank(cores, 8, 0, 1).size(), 8);
  EXPECT_TRUE(cores_of_rank(cores, 4, 0, 1).empty());
  EXPECT_TRUE(cores_of_rank(cores, 8, 0, 2).empty());
}

}  // namespace
}  // namespace foveal
