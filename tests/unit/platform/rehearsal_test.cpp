#include "platform/rehearsal.h"

#include <gtest/gtest.h>

#include <set>

#include "platform/thread_pool.h"

namespace foveal {
namespace {

double schedule(int threads, const std::vector<double>& times) { return schedule_tasks({threads, {}}, times); }

TEST(Rehearsal, SchedulesTasksAsAPoolTakesThem) {
  EXPECT_EQ(schedule(1, {1, 2, 3}), 6);
  EXPECT_EQ(schedule(8, {1, 5, 3}), 5);
  EXPECT_EQ(schedule(4, std::vector<double>(9, 1)), 3);
  // The second thread is done at 3, and then steals the 2 and the 4.
  EXPECT_EQ(schedule(2, {7, 4, 2, 1, 1, 1}), 9);
}

TEST(Rehearsal, RunsAPoolsTasksOnTheCallerAndRecordsEachJob) {
  ThreadPool pool(4);
  const Rehearsal rehearsal({.awake_ms = 7, .asleep_ms = 7});
  const auto start = Rehearsal::Clock::now();
  std::set<std::thread::id> threads;
  for (const int tasks : {100, 1, 2}) pool.run(tasks, [&](int, int) { threads.insert(std::this_thread::get_id()); });
  EXPECT_EQ(threads, std::set{std::this_thread::get_id()});

  // A lone task is no job, and the last step is the serial stretch after the jobs.
  const std::vector<Rehearsal::Step> steps = rehearsal.between(start, Rehearsal::Clock::now());
  ASSERT_EQ(steps.size(), 3);
  EXPECT_EQ(steps[1].join_ms, 7);
  EXPECT_EQ(steps[2].join_ms, 0);
  EXPECT_LT(steps[0].scheduled_ms, steps[0].tasks_ms);
}

}  // namespace
}  // namespace foveal
