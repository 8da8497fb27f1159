#include "platform/thread_pool.h"

#include <sched.h>

#include <system_error>
#include <utility>

#include "base/error.h"
#include "platform/await.h"
#include "platform/crowding.h"
#include "platform/rehearsal.h"

namespace foveal {
namespace {

// If the system refuses, the thread merely runs wherever it is put.
void bind_to(std::span<const Core> cores) {
  cpu_set_t mask{};
  for (const Core& core : cores) {
    for (const int cpu : core.cpus) CPU_SET(cpu, &mask);
  }
  if (!cores.empty()) sched_setaffinity(0, sizeof mask, &mask);
}

}  // namespace

ThreadPool::ThreadPool(int threads, std::vector<Core> cores)
    : cores_(std::move(cores)), shares_(threads, cores_), counters_(threads) {
  try {
    for (int thread = 1; thread < threads; ++thread) {
      workers_.emplace_back([this, thread] {
        // A worker may start in the middle of a step, so its callback is kept small enough not to allocate.
        Crowding crowding(crowd_, [this, thread](bool is_pinned) {
          const std::span all(cores_);
          bind_to(is_pinned && !all.empty() ? all.subspan(thread, 1) : all);
        });
        for (int heard = 0; !is_closing_; work_on(announced_, thread)) {
          crowding.nap_if_crowded();
          heard = await_bell(heard);
        }
      });
    }
  } catch (const std::system_error& error) {
    close();
    fail("cannot start {} threads: {}; lower `threads`", threads, error.what());
  }
}

ThreadPool::~ThreadPool() { close(); }

void ThreadPool::close() {
  is_closing_ = true;
  ++bell_;
  bell_.notify_all();
}

// The library keeps one count of sleepers for many addresses. Another pool's would cost each job a system call.
int ThreadPool::await_bell(int heard) {
  if (!spin_until([&] { return bell_ != heard; })) {
    ++sleepers_;
    bell_.wait(heard);
    --sleepers_;
  }
  return bell_;
}

void ThreadPool::pin_caller() const {
  if (!cores_.empty()) bind_to(std::span(cores_).first(1));
}

// The system may move the caller to the core of a worker that sleeps, and then take milliseconds to part the two. The
// caller is not left pinned, since the programs that it starts would inherit that. In a crowd, the system knows better.
void ThreadPool::send_caller_home() {
  if (cores_.empty() || crowd_.unpinned > 0 || std::ranges::count(cores_[0].cpus, sched_getcpu()) > 0) return;
  cpu_set_t own{};
  if (sched_getaffinity(0, sizeof own, &own) != 0 || !CPU_ISSET(cores_[0].cpus[0], &own)) return;
  pin_caller();
  sched_setaffinity(0, sizeof own, &own);
}

void ThreadPool::run_job(const Job& job) {
  if (job.tasks == 0) return;
  if (Rehearsal* rehearsal = Rehearsal::current()) {
    return rehearsal->run(shares_, job.tasks, [&job](int task) { job.call(job.work, task, 0); });
  }
  send_caller_home();
  job_ = job;
  Announcement next = announced_;
  ++next.job;
  next.lots = std::min(job.tasks, kMostLots);
  lots_so_far_ += next.lots;
  announced_ = next;
  ++bell_;
  if (sleepers_ > 0) bell_.notify_all();
  work_on(next, 0);
  await_finish();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

// A job waits for its tasks and not for the threads, so one that the system has set aside between tasks delays nothing.
void ThreadPool::await_finish() {
  const auto is_finished = [&] {
    std::uint64_t finished = 0;
    for (const Counters& counters : counters_) finished += counters.finished;
    return finished == lots_so_far_;
  };
  if (spin_until(is_finished)) return;
  for (caller_sleeps_ = 1; !is_finished(); caller_sleeps_ = 1) caller_sleeps_.wait(1);
  caller_sleeps_ = 0;
}

void ThreadPool::work_on(Announcement announced, int thread) {
  const int lots = static_cast<int>(announced.lots);
  for (int distance = 0; distance <= shares_.reach(thread, lots); ++distance) {
    int done = 0;
    for (int lot = 0; (lot = claim(announced, (thread + distance) % size(), distance == 0)) >= 0; ++done) {
      run_lot(lot, lots, thread);
    }
    if (done == 0) continue;
    counters_[thread].finished += done;
    if (caller_sleeps_ != 0 && caller_sleeps_.exchange(0) != 0) caller_sleeps_.notify_one();
  }
}

/// Gives a lot of the owner's run, or -1 if none is left. A job that is over has none left.
int ThreadPool::claim(Announcement announced, int owner, bool from_front) {
  const int first = shares_.first(owner, static_cast<int>(announced.lots));
  const int end = shares_.first(owner + 1, static_cast<int>(announced.lots));
  if (first == end) return -1;
  std::atomic<Taken>& taken = counters_[owner].taken;
  for (Taken seen = taken; seen.job <= announced.job;) {
    Taken next = seen.job == announced.job ? seen : Taken{.job = announced.job};
    const int front = first + static_cast<int>(next.front);
    const int back = end - static_cast<int>(next.back);
    if (front == back) break;
    from_front ? ++next.front : ++next.back;
    if (taken.compare_exchange_weak(seen, next)) return from_front ? front : back - 1;
  }
  return -1;
}

// A thread reads job_ only while it holds a lot, which keeps that job current.
void ThreadPool::run_lot(int lot, int lots, int thread) {
  const auto start_of = [&](std::int64_t index) { return static_cast<int>(index * job_.tasks / lots); };
  try {
    for (int task = start_of(lot), end = start_of(lot + 1); task < end; ++task) job_.call(job_.work, task, thread);
  } catch (...) {
    const std::scoped_lock lock(failure_mutex_);
    failure_ = std::current_exception();
  }
}

}  // namespace foveal
