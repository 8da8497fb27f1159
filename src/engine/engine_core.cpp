#include "engine/engine_core.h"

namespace foveal {
namespace {

/// A failure ends this request alone.
template <class Work>
void attempt(Generation& generation, const Work& work) {
  try {
    work();
  } catch (...) {
    generation.fail_with(std::current_exception());
  }
}

}  // namespace

EngineCore::EngineCore(Executor& executor, HelperPool& helpers, const Limits& limits)
    : limits_(limits),
      runner_(executor,
              {limits.schedule.memory.blocks * limits.schedule.memory.block_size, limits.schedule.memory.states()}),
      scheduler_(limits.schedule),
      pacer_(limits.step_ms, limits.schedule.prefill_chunk),
      encoder_cache_(limits.encoder_cache_bytes),
      batch_{.block_size = limits.schedule.memory.block_size},
      statistics_{.kv_capacity_bytes = limits.schedule.memory.blocks * limits.block_bytes},
      thread_([this, &helpers](const std::stop_token& stop) {
        const HelperPool::Scope helped(helpers);
        loop(stop);
      }) {}

Statistics EngineCore::statistics() const {
  const std::scoped_lock lock(mutex_);
  Statistics now = statistics_;
  now.waiting += static_cast<int>(arrivals_.size());
  return now;
}

void EngineCore::add(std::vector<std::unique_ptr<Generation>> answers, std::uint64_t group) {
  const std::scoped_lock lock(mutex_);
  // The engine counts down from the top, so that its numbers do not meet a caller's.
  if (group == 0) group = --submissions_;
  for (auto& answer : answers) arrivals_.emplace_back(std::move(answer), group);
  arrived_.notify_one();
}

void EngineCore::loop(const std::stop_token& stop) {
  for (bool stopping = false; !stopping;) {
    stopping = stop.stop_requested();
    await_work(stop);
    for (const auto& [request, generation] : generations_) {
      if (stopping || generation->channel()->cancelled()) generation->finish(FinishReason::kCancelled);
    }
    drop_ended();
    step();
    drop_ended();
    encoder_cache_.trim();
    update_statistics();
  }
}

void EngineCore::await_work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  arrived_.wait(lock, stop, [&] { return !arrivals_.empty() || !generations_.empty(); });
  for (auto& [generation, group] : arrivals_) {
    const RequestId request = next_request_++;
    scheduler_.add(request, generation->layout(), group);
    generations_.emplace(request, std::move(generation));
  }
  statistics_.waiting += static_cast<int>(arrivals_.size());
  arrivals_.clear();
}

void EngineCore::drop_ended() {
  for (const auto& [request, generation] : generations_) {
    if (generation->has_ended()) scheduler_.remove(request);
  }
  std::erase_if(generations_, [](const auto& entry) { return entry.second->has_ended(); });
}

void EngineCore::step() {
  const StepPlan& plan = scheduler_.plan(pacer_.most_tokens());
  for (const RequestId request : plan.preempted) generations_.at(request)->drop_encodings();
  preemptions_ += std::ssize(plan.preempted);
  if (plan.encoding) encode(*plan.encoding);
  if (!plan.tokens.empty()) compute(plan);
}

// It goes on for a whole step's time, since a step for the others after every slice would cost more than the slices do.
void EngineCore::encode(const ScheduledEncoding& work) {
  Generation& generation = *generations_.at(work.request);
  const Stopwatch stopwatch;
  attempt(generation, [&] {
    while (!generation.encode(work, runner_, encoder_cache_)) {
      if (generation.channel()->cancelled() || stopwatch.milliseconds() >= limits_.step_ms) return;
    }
    scheduler_.mark_encoded(work);
  });
}

void EngineCore::compute(const StepPlan& plan) {
  const Stopwatch stopwatch;
  std::span<float> logits;
  try {
    batch_.clear();
    for (const ScheduledTokens& work : plan.tokens) generations_.at(work.request)->add_to(batch_, work);
    logits = runner_.forward(batch_);
  } catch (...) {
    for (const ScheduledTokens& work : plan.tokens) generations_.at(work.request)->fail_with(std::current_exception());
    return;
  }
  const double milliseconds = stopwatch.milliseconds();
  pacer_.record(plan, milliseconds);

  turns_.clear();
  for (const ScheduledTokens& work : plan.tokens) {
    Generation& generation = *generations_.at(work.request);
    scheduler_.mark_computed(work);
    attempt(generation, [&] { generation.mark_computed(work, milliseconds); });
    const std::span<float> own = logits.first(work.logit_rows * runner_.vocabulary());
    logits = logits.subspan(own.size());
    if (!own.empty() && !generation.has_ended()) turns_.push_back({&generation, &work, own});
  }
  sample();
}

void EngineCore::sample() {
  runner_.pool().run(static_cast<int>(turns_.size()), [&](int index, int /*thread*/) {
    Turn& turn = turns_[index];
    attempt(*turn.generation, [&] { turn.has_grown = turn.generation->take_logits(*turn.work, turn.logits); });
  });
  for (const Turn& turn : turns_) {
    if (!turn.has_grown) continue;
    attempt(*turn.generation, [&] { scheduler_.append_token(turn.work->request, turn.generation->block_keys()); });
  }
}

void EngineCore::update_statistics() {
  const BlockManager& blocks = scheduler_.memory().blocks();
  const std::scoped_lock lock(mutex_);
  statistics_ = {.running = scheduler_.running(),
                 .waiting = scheduler_.waiting(),
                 .kv_bytes = (limits_.schedule.memory.blocks - blocks.free()) * limits_.block_bytes,
                 .kv_capacity_bytes = statistics_.kv_capacity_bytes,
                 .prefix_cache_bytes =
                     blocks.idle() * limits_.block_bytes + scheduler_.memory().states().idle() * limits_.state_bytes,
                 .encoder_cache_bytes = encoder_cache_.idle_bytes(),
                 .preemptions = preemptions_,
                 .encoder_cache_hits = encoder_cache_.hits(),
                 .encoder_cache_misses = encoder_cache_.misses()};
}

}  // namespace foveal
