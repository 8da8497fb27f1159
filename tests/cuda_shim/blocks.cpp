// A block's threads are fibers. Each runs until it must wait, forwards in one block and backwards in the next, so a
// missing barrier gives a wrong result.

#include "blocks.h"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <mutex>
#include <span>

namespace shim {
namespace {

namespace context = boost::context;

constexpr unsigned kWarpLanes = 32;
constexpr unsigned kMostThreads = 1024;
constexpr std::size_t kStackBytes = 128 << 10;

struct Barrier {
  unsigned arrived = 0;
  unsigned round = 0;
};

struct Warp {
  Barrier barrier;
  std::uint32_t values[2][kWarpLanes];  ///< By turns, since a lane may be one exchange ahead of another.
};

struct Thread {
  context::fiber fiber;
  context::fiber scheduler;
  bool is_done = true;
};

struct Block {
  const std::function<void()>* work = nullptr;
  unsigned size = 0;
  bool has_moved = false;
  bool backwards = false;
  Barrier barrier;
  Warp warps[kMostThreads / kWarpLanes];
  Thread threads[kMostThreads];
};

/// Never destroyed, as that would unwind the fibers, which ASan does not know of.
Block& block = *new Block;

void give_way() {
  Thread& thread = block.threads[threadIdx.x];
  thread.scheduler = std::move(thread.scheduler).resume();
}

void wait_at(Barrier& barrier, unsigned parties) {
  const unsigned round = barrier.round;
  block.has_moved = true;
  if (++barrier.arrived == parties) barrier = {.round = round + 1};
  while (barrier.round == round) give_way();
}

context::fiber serve_kernels(context::fiber&& scheduler) {
  Thread& thread = block.threads[threadIdx.x];
  for (thread.scheduler = std::move(scheduler);; give_way()) {
    (*block.work)();
    thread.is_done = block.has_moved = true;
  }
}

/// For as long as it can go on, so that it gets ahead of the other warps. Says whether it went on at all.
bool run_warp(unsigned first) {
  int passes = 0;
  do {
    block.has_moved = false;
    for (unsigned lane = 0; lane < kWarpLanes; ++lane) {
      threadIdx.x = first + (block.backwards ? kWarpLanes - 1 - lane : lane);
      Thread& thread = block.threads[threadIdx.x];
      if (!thread.is_done) thread.fiber = std::move(thread.fiber).resume();
    }
    ++passes;
  } while (block.has_moved);
  return passes > 1;
}

void run_block() {
  const std::span<Thread> threads(block.threads, block.size);
  for (Thread& thread : threads) {
    if (!thread.fiber)
      thread.fiber = {std::allocator_arg, context::protected_fixedsize_stack(kStackBytes), serve_kernels};
    thread.is_done = false;
  }
  block.backwards = !block.backwards;
  while (!std::ranges::all_of(threads, &Thread::is_done)) {
    bool has_moved = false;
    for (unsigned first = 0; first < block.size; first += kWarpLanes) {
      has_moved |= run_warp(block.backwards ? block.size - kWarpLanes - first : first);
    }
    require(has_moved, "every thread comes to a barrier");
  }
}

}  // namespace

const std::uint32_t* exchange(unsigned mask, std::uint32_t value) {
  require(mask == ~0U, "the shim has only whole warps");
  Warp& warp = block.warps[threadIdx.x / kWarpLanes];
  std::uint32_t* values = warp.values[warp.barrier.round % 2];
  values[threadIdx.x % kWarpLanes] = value;
  wait_at(warp.barrier, kWarpLanes);
  return values;
}

void run_grid(dim3 grid, unsigned threads, const std::function<void()>& thread) {
  static std::mutex turn;
  const std::scoped_lock lock(turn);
  block.work = &thread;
  block.size = threads;
  for (blockIdx.y = 0; blockIdx.y < grid.y; ++blockIdx.y) {
    for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) run_block();
  }
}

}  // namespace shim

void __syncthreads() { shim::wait_at(shim::block.barrier, shim::block.size); }
