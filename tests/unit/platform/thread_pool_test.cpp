#include "platform/thread_pool.h"

#include <gtest/gtest.h>

#include <latch>
#include <numeric>
#include <stdexcept>

#include "platform/helper_pool.h"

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

TEST(ThreadPool, RunsEachOfVeryManyTasksAndItemsOnce) {
  ThreadPool pool(3);
  std::vector<int> runs(70'001);
  pool.run(std::ssize(runs), [&](int task, int /*thread*/) { ++runs.at(task); });
  pool.for_each(std::ssize(runs), 5, [&](int item) { ++runs.at(item); });
  EXPECT_EQ(runs, std::vector<int>(runs.size(), 2));
}

TEST(ThreadPool, GivesTheTasksOfAThreadThatIsHeldUpToAnother) {
  ThreadPool pool(2);
  std::latch others(7);
  std::vector<int> threads(8);
  pool.run(8, [&](int task, int thread) {
    threads[task] = thread;
    task == 0 ? others.wait() : others.count_down();
  });
  // If the other thread comes first to all the rest, it also takes the first task, as its last.
  EXPECT_EQ(std::vector<int>(threads.begin() + 1, threads.end()), std::vector<int>(7, 1));
}

TEST(TaskShares, AreInProportionToTheSpeedsOfTheCores) {
  const Core cores[] = {{.speed = 1024}, {.speed = 256}, {.speed = 512}};
  const TaskShares shares(3, cores);
  EXPECT_EQ(shares.first(1, 70), 40);
  EXPECT_EQ(shares.first(2, 70), 50);
  EXPECT_EQ(shares.first(3, 70), 70);
}

TEST(HelperPool, LetsATaskShareOutWorkOfItsOwn) {
  HelperPool helpers(3);
  const HelperPool::Scope scope(helpers);
  std::vector<int> runs(30);
  share_out(5, [&](int outer) { share_out(6, [&](int inner) { ++runs.at(6 * outer + inner); }); });
  EXPECT_EQ(runs, std::vector<int>(30, 1));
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
