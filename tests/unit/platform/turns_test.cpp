#include "platform/turns.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

namespace foveal {
namespace {

TEST(Turns, GoToOneThreadAtATimeAndToEach) {
  constexpr int kThreads = 3;
  Turns turns;
  std::atomic<int> inside = 0;
  std::atomic<int> served = 0;
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    // None gives its turn up until all have had one, so the slices alone must pass it on.
    thread = std::jthread([&] {
      Turns::Claim claim(turns);
      for (int step = 0; step < 100 || served < kThreads; ++step) {
        claim.await_turn(0);
        EXPECT_EQ(++inside, 1);
        if (step == 0) ++served;
        std::this_thread::yield();
        --inside;
      }
    });
  }
}

}  // namespace
}  // namespace foveal
