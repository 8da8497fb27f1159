#include "platform/memory_budget.h"

#include <gtest/gtest.h>

#include <future>
#include <random>
#include <thread>

namespace foveal {
namespace {

using Share = MemoryBudget::Share;

void never_waits() { throw std::logic_error("it waited"); }

TEST(MemoryBudget, KeepsRoomForSmallSharesBesideOneThatWantsEverything) {
  MemoryBudget budget(8000);
  Share greedy(budget);
  greedy.wait_to_grow(1'000'000, never_waits);
  EXPECT_EQ(greedy.bytes(), 7000);
  Share other(budget);
  EXPECT_FALSE(other.try_to_grow(100));
  EXPECT_THROW(other.wait_to_grow(100, never_waits), std::logic_error);
  other.wait_to_grow(30, never_waits);
  EXPECT_TRUE(other.try_to_grow(70, /*is_urgent=*/true));
  greedy.shrink_to(6000);
  other.wait_to_grow(900, never_waits);
  EXPECT_EQ(other.bytes(), 1000);
}

TEST(MemoryBudget, LetsOneOfTwoThatWouldWaitForEachOtherGoOnButNoNewcomer) {
  MemoryBudget budget(8000);
  Share first(budget);
  Share second(budget);
  ASSERT_TRUE(first.try_to_grow(3000) && second.try_to_grow(3000));
  std::atomic<bool> is_waiting = false;
  auto grown = std::async(std::launch::async, [&] { first.wait_to_grow(2000, [&] { is_waiting = true; }); });
  while (!is_waiting) std::this_thread::yield();
  EXPECT_THROW(Share(budget).wait_to_grow(500, never_waits), std::logic_error);
  second.wait_to_grow(2000, never_waits);
  EXPECT_EQ(second.bytes(), 4000);
  second.shrink_to(0);
  grown.get();
  EXPECT_EQ(first.bytes(), 5000);
}

TEST(MemoryBudget, IsNeverExceededAndNeverStuck) {
  constexpr int kLimit = 8000;
  MemoryBudget budget(kLimit);
  std::atomic<std::int64_t> held = 0;
  const auto work = [&](unsigned seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < 300; ++round) {
      Share share(budget);
      for (int stage = 0; stage < 3; ++stage) {
        const std::int64_t before = share.bytes();
        share.wait_to_grow(static_cast<int>(random() % 3000), [] {});
        EXPECT_LE(held += share.bytes() - before, kLimit);
        std::this_thread::yield();
      }
      held -= share.bytes();
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (unsigned seed = 0; seed < 6; ++seed) threads.emplace_back(work, seed);
}

}  // namespace
}  // namespace foveal
