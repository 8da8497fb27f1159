#include "engine/scheduler.h"

#include <algorithm>

#include "base/units.h"

namespace foveal {
namespace {

/// The tokens that wait for nothing from the encoder.
int ready_tokens(const Sequence& sequence) {
  const bool all_encoded = sequence.encoded == std::ssize(sequence.span_offsets);
  return (all_encoded ? sequence.length : sequence.span_offsets[sequence.encoded]) - sequence.computed;
}

}  // namespace

void Scheduler::remove(Sequence& sequence) {
  release(sequence);
  std::erase(running_, &sequence);
  std::erase(waiting_, &sequence);
}

bool Scheduler::reserve(Sequence& sequence) {
  const int missing = ceil_div(sequence.length, limits_.block_size) - static_cast<int>(sequence.blocks.size());
  if (missing > pool_.free()) return false;
  for (int i = 0; i < missing; ++i) sequence.blocks.push_back(pool_.take());
  return true;
}

void Scheduler::release(Sequence& sequence) {
  for (const int block : sequence.blocks) pool_.give_back(block);
  sequence.blocks.clear();
}

void Scheduler::preempt_latest() {
  Sequence& latest = *running_.back();
  running_.pop_back();
  release(latest);
  latest.computed = 0;
  latest.encoded = 0;
  waiting_.push_front(&latest);
  plan_.preempted.push_back(&latest);
}

// Every step reads all the weights, so a prompt waits for the encoder until it can fill its chunk.
void Scheduler::plan_prefill(Sequence& sequence, int& budget) {
  const int wanted = std::min(budget, sequence.length - sequence.computed);
  if (wanted == 0) return;
  if (ready_tokens(sequence) >= wanted) {
    plan_.pieces.push_back({&sequence, wanted});
    budget -= wanted;
  } else if (plan_.to_encode == nullptr) {
    plan_.to_encode = &sequence;
  }
}

const Plan& Scheduler::plan() {
  plan_.pieces.clear();
  plan_.to_encode = nullptr;
  plan_.preempted.clear();

  for (std::size_t i = 0; i < running_.size(); ++i) {
    while (i < running_.size() && !reserve(*running_[i])) preempt_latest();
  }
  while (!waiting_.empty() && std::ssize(running_) < limits_.running && reserve(*waiting_.front())) {
    running_.push_back(waiting_.front());
    waiting_.pop_front();
  }

  int budget = limits_.prefill_chunk;
  for (Sequence* sequence : running_) {
    if (sequence->computed == sequence->length - 1 && ready_tokens(*sequence) == 1) {
      plan_.pieces.push_back({sequence, 1});
    } else {
      plan_prefill(*sequence, budget);
    }
  }
  return plan_;
}

}  // namespace foveal
