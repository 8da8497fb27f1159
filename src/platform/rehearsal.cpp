#include "platform/rehearsal.h"

#include <numeric>
#include <queue>

#include "platform/await.h"
#include "platform/thread_pool.h"

namespace foveal {
namespace {

double in_ms(Rehearsal::Clock::duration time) { return std::chrono::duration<double, std::milli>(time).count(); }

void keep_busy(Rehearsal::Clock::duration time) {
  for (const auto end = Rehearsal::Clock::now() + time; Rehearsal::Clock::now() < end;) continue;
}

/// The median of what a job takes beyond its tasks. Those last long enough for every thread to come and take its own.
double time_joins(ThreadPool& pool, int rounds, std::chrono::microseconds pause, std::chrono::microseconds task) {
  std::vector<double> times;
  for (int round = 0; round < rounds; ++round) {
    keep_busy(pause);
    const Stopwatch stopwatch;
    pool.run(pool.size(), [&](int /*task*/, int /*thread*/) { keep_busy(task); });
    times.push_back(stopwatch.milliseconds() - in_ms(task));
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

double schedule_tasks(const TaskShares& shares, std::span<const double> times) {
  struct Run {
    int front;
    int back;
    int distance = 0;  ///< From its owner to the run that the owner now takes from.
  };
  const int tasks = static_cast<int>(times.size());
  std::vector<Run> runs;
  runs.reserve(shares.threads());
  using Free = std::pair<double, int>;
  std::priority_queue<Free, std::vector<Free>, std::greater<>> free_threads;
  for (int thread = 0; thread < shares.threads(); ++thread) {
    runs.push_back({shares.first(thread, tasks), shares.first(thread + 1, tasks)});
  }
  // Every thread has started on its own run before another can steal from it.
  for (int thread = 0; Run & own : runs) free_threads.emplace(own.front < own.back ? times[own.front++] : 0, thread++);
  double end = 0;
  while (!free_threads.empty()) {
    const auto [now, thread] = free_threads.top();
    free_threads.pop();
    end = now;
    for (int& distance = runs[thread].distance; distance <= shares.reach(thread, tasks); ++distance) {
      Run& run = runs[(thread + distance) % runs.size()];
      if (run.front == run.back) continue;
      free_threads.emplace(now + times[distance == 0 ? run.front++ : --run.back], thread);
      break;
    }
  }
  return end;
}

JoinCost JoinCost::measure(std::vector<Core> cores) {
  using namespace std::chrono_literals;
  const int threads = static_cast<int>(cores.size());
  if (threads <= 1) return {};
  ThreadPool pool(threads, std::move(cores));
  return {time_joins(pool, 1000, 0us, 20us), time_joins(pool, 30, 3 * kSpinTime, 500us)};
}

void Rehearsal::run(const TaskShares& shares, int tasks, const std::function<void(int)>& work) {
  const Clock::time_point start = Clock::now();
  std::vector<double> times(tasks);
  Clock::time_point before = Clock::now();
  for (int task = 0; task < tasks; ++task) {
    work(task);
    const Clock::time_point now = Clock::now();
    times[task] = in_ms(now - before);
    before = now;
  }
  const std::scoped_lock lock(mutex_);
  jobs_.push_back({start, {}, std::reduce(times.begin(), times.end()), schedule_tasks(shares, times)});
  jobs_.back().end = Clock::now();
}

std::vector<Rehearsal::Step> Rehearsal::between(Clock::time_point from, Clock::time_point to) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Step> steps;
  for (const TimedJob& job : jobs_) {
    if (job.start < from || job.start >= to) continue;
    const double join_ms = job.start - from > kSpinTime ? join_.asleep_ms : join_.awake_ms;
    steps.push_back({job.start, in_ms(job.start - from), join_ms, job.tasks_ms, job.scheduled_ms});
    from = job.end;
  }
  steps.push_back({to, std::max(0.0, in_ms(to - from))});
  return steps;
}

}  // namespace foveal
