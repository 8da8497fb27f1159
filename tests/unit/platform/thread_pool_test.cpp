#include "platform/thread_pool.h"

#include <gtest/gtest.h>

#include <numeric>
#include <stdexcept>

namespace foveal {
namespace {

TEST(ThreadPool, RunsEachTaskOnceAndEachThreadsTasksInTurn) {
  for (const int threads : {1, 2, 64}) {
    ThreadPool pool(threads);
    for (int tasks = 0; tasks < 200; tasks += 1 + tasks / 8) {
      std::vector<int> runs(tasks);
      std::vector<int> by_thread(threads);
      pool.run(tasks, [&](int task, int thread) {
        ++runs.at(task);
        ++by_thread.at(thread);
      });
      EXPECT_EQ(runs, std::vector<int>(tasks, 1));
      EXPECT_EQ(std::reduce(by_thread.begin(), by_thread.end()), tasks);
    }
  }
}

TEST(ThreadPool, RethrowsAndCarriesOn) {
  ThreadPool pool(3);
  const auto throw_at_five = [](int task, int /*thread*/) {
    if (task == 5) throw std::range_error("five");
  };
  EXPECT_THROW(pool.run(9, throw_at_five), std::range_error);
  EXPECT_NO_THROW(pool.run(5, throw_at_five));
}

}  // namespace
}  // namespace foveal
