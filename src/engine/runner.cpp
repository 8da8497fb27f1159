#include "engine/runner.h"

namespace foveal {
namespace {

/// Fewer would not pay for reading the weights, however long a step takes.
constexpr int kLeastPrefill = 24;

Generation& generation_of(Sequence* sequence) { return *static_cast<Generation*>(sequence); }

/// A failure ends this request alone.
template <class Work>
void attempt(Generation& generation, const Work& work) {
  try {
    work();
  } catch (...) {
    generation.answer.fail_with(std::current_exception());
  }
}

}  // namespace

Runner::Runner(Executor& executor, const Limits& limits)
    : model_(executor.model()),
      backend_(*executor.backend()),
      executor_(executor),
      limits_(limits),
      cache_(executor.make_kv_cache(limits.schedule.blocks * limits.schedule.block_size)),
      scheduler_(limits.schedule),
      encodings_(limits.encoder_cache_bytes),
      most_prefill_(limits.step_ms > 0 ? kLeastPrefill : limits.schedule.prefill_chunk),
      batch_{.block_size = limits.schedule.block_size},
      statistics_{.kv_capacity_bytes = limits.schedule.blocks * limits.block_bytes},
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

Statistics Runner::statistics() const {
  const std::scoped_lock lock(mutex_);
  Statistics now = statistics_;
  now.waiting += static_cast<int>(arrivals_.size());
  return now;
}

void Runner::add(std::unique_ptr<Generation> generation) {
  const std::scoped_lock lock(mutex_);
  arrivals_.push_back(std::move(generation));
  arrived_.notify_one();
}

void Runner::serve(const std::stop_token& stop) {
  for (bool stopping = false; !stopping;) {
    stopping = stop.stop_requested();
    await_work(stop);
    for (const auto& generation : generations_) {
      if (stopping || generation->answer.channel()->cancelled()) generation->answer.finish(FinishReason::kCancelled);
    }
    drop_ended();
    step();
    drop_ended();
    encodings_.trim();
    update_statistics();
  }
}

void Runner::await_work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  arrived_.wait(lock, stop, [&] { return !arrivals_.empty() || !generations_.empty(); });
  for (auto& generation : arrivals_) {
    scheduler_.add(*generation);
    generations_.push_back(std::move(generation));
  }
  statistics_.waiting += static_cast<int>(arrivals_.size());
  arrivals_.clear();
}

void Runner::drop_ended() {
  for (const auto& generation : generations_) {
    if (generation->answer.ended()) scheduler_.remove(*generation);
  }
  std::erase_if(generations_, [](const auto& generation) { return generation->answer.ended(); });
}

void Runner::step() {
  const Plan& plan = scheduler_.plan(most_prefill_);
  for (Sequence* sequence : plan.preempted) generation_of(sequence).forget_media();
  preemptions_ += std::ssize(plan.preempted);
  if (plan.to_encode != nullptr) encode(generation_of(plan.to_encode));
  if (plan.pieces.empty()) return;

  const Stopwatch stopwatch;
  try {
    compute(plan.pieces);
  } catch (...) {
    for (const Piece& piece : plan.pieces) generation_of(piece.sequence).answer.fail_with(std::current_exception());
    return;
  }
  const double milliseconds = stopwatch.milliseconds();
  pace(plan.pieces, milliseconds);

  const std::size_t vocabulary = model_.config().decoder.vocabulary;
  std::span<float> rest = logits_;
  for (std::size_t i = 0; i < plan.pieces.size(); ++i) {
    Generation& generation = generation_of(plan.pieces[i].sequence);
    if (generation.answer.tokens().empty()) generation.answer.timings().prefill_ms += milliseconds;
    const std::span<float> logits = rest.first(logit_rows_[i] * vocabulary);
    attempt(generation, [&] { generation.advance(plan.pieces[i].tokens, logits, vocabulary); });
    rest = rest.subspan(logits.size());
  }
}

// A step for the others after every slice would cost more than the slices do.
void Runner::encode(Generation& generation) {
  const Stopwatch stopwatch;
  attempt(generation, [&] {
    while (!generation.encode(model_, backend_, encodings_) && !generation.answer.channel()->cancelled() &&
           stopwatch.milliseconds() < limits_.step_ms) {
    }
  });
}

void Runner::compute(const std::vector<Piece>& pieces) {
  batch_.clear();
  logit_rows_.clear();
  for (const Piece& piece : pieces) logit_rows_.push_back(generation_of(piece.sequence).add_to(batch_, piece.tokens));
  const Tensor logits = executor_.forward_to_logits(batch_, *cache_);
  logits_.resize(logits.size());
  backend_.download(logits, logits_);
}

/// Sizes the next chunk by the time that this one took.
void Runner::pace(const std::vector<Piece>& pieces, double milliseconds) {
  int prefilled = 0;
  for (const Piece& piece : pieces) prefilled += piece.tokens > 1 ? piece.tokens : 0;
  const bool tells = prefilled >= most_prefill_ || (prefilled > 0 && milliseconds > limits_.step_ms);
  if (limits_.step_ms == 0 || !tells) return;
  const double fitting = prefilled * std::min(2.0, limits_.step_ms / milliseconds);
  most_prefill_ = std::max(kLeastPrefill, static_cast<int>(fitting));
}

void Runner::update_statistics() {
  const BlockPool& pool = scheduler_.pool();
  const std::scoped_lock lock(mutex_);
  statistics_ = {.running = scheduler_.running(),
                 .waiting = scheduler_.waiting(),
                 .kv_bytes = (limits_.schedule.blocks - pool.free()) * limits_.block_bytes,
                 .kv_capacity_bytes = statistics_.kv_capacity_bytes,
                 .prefix_cache_bytes = pool.idle() * limits_.block_bytes,
                 .encoder_cache_bytes = encodings_.idle_bytes(),
                 .preemptions = preemptions_,
                 .encoder_cache_hits = encodings_.hits(),
                 .encoder_cache_misses = encodings_.misses()};
}

}  // namespace foveal
