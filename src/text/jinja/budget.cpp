#include "text/jinja/budget.h"

#include "base/error.h"
#include "base/units.h"
#include "text/jinja/error.h"

namespace foveal::jinja {
namespace {

constexpr std::size_t kBaseWork = 8'000'000 * Budget::kStep;
constexpr std::size_t kWorkPerInputByte = 512;
constexpr std::size_t kBaseMemory = 64 << 20;
constexpr std::size_t kMemoryPerInputByte = 16;

thread_local Budget* current = nullptr;

}  // namespace

Budget::Budget(std::size_t input_bytes)
    : work_left_(kBaseWork + kWorkPerInputByte * input_bytes),
      memory_limit_(kBaseMemory + kMemoryPerInputByte * input_bytes) {
  invariant(current == nullptr);
  current = this;
}

Budget::~Budget() { current = nullptr; }

void spend(std::size_t work) {
  if (work > current->work_left_) reject("it takes far more steps than a prompt of this size needs");
  current->work_left_ -= work;
}

Reservation::~Reservation() { current->memory_used_ -= bytes_; }

void Reservation::grow(std::size_t bytes) {
  if (bytes > current->memory_limit_ - current->memory_used_) {
    reject("it needs more than its limit of {} of memory",
           format_bytes(static_cast<std::int64_t>(current->memory_limit_)));
  }
  spend(bytes);
  current->memory_used_ += bytes;
  bytes_ += bytes;
}

Nesting::Nesting(int& depth, int limit) : depth_(depth) {
  check_depth(depth + 1, limit);
  ++depth_;
}

void check_depth(int depth, int limit) {
  if (depth > limit) reject("it nests deeper than the limit of {} levels", limit);
}

}  // namespace foveal::jinja
