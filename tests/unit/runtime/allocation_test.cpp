#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <numeric>

#include "backend/devices.h"
#include "engine/tiny_model.h"
#include "parallel/solo.h"
#include "runtime/loader.h"

namespace {

std::atomic<int> allocations = 0;

}  // namespace

__attribute__((noinline)) void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
__attribute__((noinline)) void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return operator new(bytes);
}
__attribute__((noinline)) void operator delete(void* start) noexcept { std::free(start); }
__attribute__((noinline)) void operator delete(void* start, std::size_t /*bytes*/) noexcept { std::free(start); }

namespace foveal {
namespace {

TEST(Step, AllocatesNothingOnceOneOfItsSizeHasRun) {
  const TinyModel tiny;
  const ModelPlan plan(tiny.folder.path(), {});
  const auto backend = make_backend(Device::kCpu, Precision::kInt4, 2);
  std::vector<std::string> notices;
  const auto model = load_model(plan, *backend, solo(), {.cache_weights = false}, notices);
  const auto cache = model->make_cache({.tokens = 640});
  std::vector<int> numbers(640);
  std::iota(numbers.begin(), numbers.end(), 0);

  const auto allocations_of_step = [&](int first, int rows) {
    const Batch batch{.tokens = std::vector<std::int32_t>(rows, 7),
                      .positions = std::vector<Position>(rows),
                      .slots = {&numbers[first], &numbers[first + rows]},
                      .sequences = {{0, rows, first + rows, numbers}},
                      .wanted_rows = {rows - 1}};
    const int before = allocations;
    model->compute_logits(model->forward(batch, *cache));
    return allocations - before;
  };
  EXPECT_GT(allocations_of_step(0, 300), 0);
  EXPECT_EQ(allocations_of_step(0, 300), 0);
  allocations_of_step(300, 1);
  for (int token = 301; token < 320; ++token) EXPECT_EQ(allocations_of_step(token, 1), 0);
}

}  // namespace
}  // namespace foveal
