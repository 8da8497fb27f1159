#include "engine/engine_core.h"

#include <algorithm>

#include "runtime/memory_plan.h"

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

CacheSize cache_size(const StateManager::Limits& memory) {
  return {memory.blocks * memory.block_size, memory.states()};
}

std::optional<DraftRunner> runner_of(Model* draft, const Scheduler::Limits& limits, const Model& model) {
  if (draft == nullptr) return {};
  return DraftRunner(*draft, cache_size(limits.memory), limits.running, model.config().decoder.vocabulary);
}

}  // namespace

EngineCore::EngineCore(Executor& executor, Model* draft, HelperPool& helpers, const Limits& limits)
    : limits_(limits),
      runner_(executor, cache_size(limits.schedule.memory)),
      draft_runner_(runner_of(draft, limits.schedule, executor.model())),
      planner_(limits.most_guesses),
      scheduler_(limits.schedule),
      pacer_(limits.step_ms, limits.schedule.prefill_chunk),
      encoder_cache_(limits.encoder_cache_bytes),
      tap_cache_(kCachedTaps * runner_.width()),
      speech_arena_(runner_.backend()),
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
  // A model that decodes quickly gets several steps in a turn, or it would run at the pace of the slowest.
  constexpr double kTurnMs = 100;
  static Turns all_engines;
  Turns::Claim cores(all_engines);
  for (bool stopping = false; !stopping;) {
    stopping = stop.stop_requested();
    await_work(stop);
    for (const auto& [request, generation] : generations_) {
      if (stopping || generation->channel()->cancelled()) generation->finish(FinishReason::kCancelled);
    }
    drop_ended();
    propose();
    drop_ended();
    if (limits_.takes_turns && !generations_.empty()) cores.await_turn(kTurnMs);
    step();
    drop_ended();
    speak();
    drop_ended();
    if (generations_.empty()) cores.end_turn();
    encoder_cache_.trim();
    update_statistics();
  }
}

void EngineCore::await_work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  arrived_.wait(lock, stop, [&] { return !arrivals_.empty() || !generations_.empty(); });
  for (auto& [generation, group] : arrivals_) {
    const RequestId request = next_request_++;
    if (Speech* speech = generation->speech()) speech->recall_taps(tap_cache_, generation->block_keys());
    scheduler_.add(request, generation->layout(), group);
    generations_.emplace(request, std::move(generation));
  }
  statistics_.waiting += static_cast<int>(arrivals_.size());
  arrivals_.clear();
}

void EngineCore::drop_ended() {
  for (const auto& [request, generation] : generations_) {
    if (!generation->has_answered() || !scheduler_.has(request)) continue;
    if (Speech* speech = generation->speech()) speech->keep_taps(tap_cache_, generation->block_keys());
    scheduler_.remove(request);
    if (draft_runner_) draft_runner_->forget(request);
  }
  std::erase_if(generations_, [](const auto& entry) { return entry.second->has_ended(); });
}

void EngineCore::propose() {
  std::erase_if(decoding_, [&](RequestId request) { return !scheduler_.has(request); });
  std::vector<std::span<const Guess>> drafts(decoding_.size());
  std::ranges::transform(decoding_, drafts.begin(), [&](RequestId request) {
    Generation& generation = *generations_.at(request);
    attempt(generation, [&] { generation.propose(); });
    return generation.drafts().guesses();
  });
  for (std::size_t index = 0; const int width : planner_.widths(drafts)) scheduler_.propose(decoding_[index++], width);
  decoding_.clear();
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

// Gives the logits of the turns that take any. One that is pooled gets its hidden state here.
std::span<float> EngineCore::run_model() {
  if (draft_runner_ && draft_runner_->is_head()) return runner_.forward_keeping_hidden(batch_);
  if (std::ranges::none_of(turns_, &Generation::is_pooled, &Turn::generation)) return runner_.forward(batch_);
  std::span<float> hidden = runner_.forward_to_hidden(batch_);
  std::vector<float> for_head;
  for (Turn& turn : turns_) {
    turn.logits = hidden.first(turn.work->logit_rows * runner_.width());
    hidden = hidden.subspan(turn.logits.size());
    if (!turn.generation->is_pooled()) for_head.insert(for_head.end(), turn.logits.begin(), turn.logits.end());
  }
  return runner_.compute_logits(for_head);
}

std::span<float> EngineCore::forward(DraftPlanner::Step& measured) {
  if (draft_runner_) {
    const Stopwatch asking;
    measured.asked = draft_runner_->guess(turns_);
    measured.asking_ms = asking.milliseconds();
  }
  const Stopwatch stopwatch;
  batch_.clear();
  for (const Turn& turn : turns_) {
    if (Speech* speech = turn.generation->speech()) speech->add_taps(batch_, batch_.rows(), *turn.work);
    turn.generation->add_to(batch_, *turn.work);
  }
  const std::span<float> logits = run_model();
  if (draft_runner_) draft_runner_->follow(turns_, runner_.hidden());
  measured.model_ms = stopwatch.milliseconds();
  measured.rows = batch_.rows();
  return logits;
}

void EngineCore::compute(const StepPlan& plan) {
  turns_.clear();
  for (const ScheduledTokens& work : plan.tokens) {
    turns_.push_back({generations_.at(work.request).get(), &work});
    turns_.back().generation->drafts().keep(work.guesses);
  }
  DraftPlanner::Step measured{.sequences = static_cast<int>(turns_.size())};
  std::span<float> logits;
  try {
    logits = forward(measured);
  } catch (...) {
    for (const Turn& turn : turns_) turn.generation->fail_with(std::current_exception());
    return;
  }
  const double milliseconds = measured.asking_ms + measured.model_ms;
  pacer_.record(plan, milliseconds);

  for (Turn& turn : turns_) {
    scheduler_.mark_computed(*turn.work);
    attempt(*turn.generation, [&] { turn.generation->mark_computed(*turn.work, milliseconds); });
    if (turn.generation->is_pooled()) continue;
    turn.logits = logits.first(turn.work->logit_rows * runner_.vocabulary());
    logits = logits.subspan(turn.logits.size());
  }
  verify();
  for (const Turn& turn : turns_) {
    commit(turn);
    measured.tokens += std::max(1, turn.grown);
  }
  const auto is_decoding = [](const ScheduledTokens& work) { return work.count - work.guesses == 1; };
  if (std::ranges::all_of(plan.tokens, is_decoding)) planner_.record(measured);
}

void EngineCore::verify() {
  runner_.pool().run(static_cast<int>(turns_.size()), [&](int index, int /*thread*/) {
    Turn& turn = turns_[index];
    if (turn.generation->has_ended()) return;
    attempt(*turn.generation, [&] { turn.grown = turn.generation->take_logits(*turn.work, turn.logits); });
  });
}

// Also for a request that has ended, as the prefix cache keeps what it has computed.
void EngineCore::commit(const Turn& turn) {
  const RequestId request = turn.work->request;
  if (turn.work->guesses > 0) scheduler_.reject(request, turn.work->guesses - turn.generation->drafts().accepted());
  if (turn.grown == 0) return;
  attempt(*turn.generation, [&] {
    scheduler_.append_tokens(request, turn.grown, turn.generation->block_keys());
    decoding_.push_back(request);
  });
}

// Each that speaks slows the others, and has a cache of its own. So a few do, and the rest wait with their text.
void EngineCore::speak() {
  constexpr int kMostSpeaking = 4;
  const auto has_work = [](const Speech* speech) { return speech != nullptr && speech->has_work(); };
  auto speaking = std::ranges::count_if(generations_, [&](const auto& entry) {
    return has_work(entry.second->speech()) && entry.second->speech()->has_started();
  });
  for (const auto& entry : generations_) {
    Generation& generation = *entry.second;
    if (!has_work(generation.speech())) continue;
    if (!generation.speech()->has_started() && speaking++ >= kMostSpeaking) continue;
    attempt(generation, [&] { generation.speak(runner_.backend(), speech_arena_); });
  }
}

void EngineCore::update_statistics() {
  const BlockManager& blocks = scheduler_.memory().blocks();
  const std::scoped_lock lock(mutex_);
  statistics_ = {.running = static_cast<int>(generations_.size()) - scheduler_.waiting(),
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
