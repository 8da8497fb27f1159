#include "engine/runner.h"

namespace foveal {
namespace {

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

Runner::Runner(Model& model, Backend& backend, Team& team, const Scheduler::Limits& limits)
    : model_(model),
      backend_(backend),
      team_(team),
      cache_(model.make_kv_cache(limits.blocks * limits.block_size)),
      scheduler_(limits),
      batch_{.block_size = limits.block_size},
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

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
  }
}

void Runner::await_work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  arrived_.wait(lock, stop, [&] { return !arrivals_.empty() || !generations_.empty(); });
  for (auto& generation : arrivals_) {
    scheduler_.add(*generation);
    generations_.push_back(std::move(generation));
  }
  arrivals_.clear();
}

void Runner::drop_ended() {
  for (const auto& generation : generations_) {
    if (generation->answer.ended()) scheduler_.remove(*generation);
  }
  std::erase_if(generations_, [](const auto& generation) { return generation->answer.ended(); });
}

void Runner::step() {
  const Plan& plan = scheduler_.plan();
  for (Sequence* sequence : plan.preempted) generation_of(sequence).forget_media();
  if (plan.to_encode != nullptr) {
    Generation& generation = generation_of(plan.to_encode);
    attempt(generation, [&] { generation.encode(model_, backend_); });
  }
  if (plan.pieces.empty()) return;

  const Stopwatch stopwatch;
  try {
    compute(plan.pieces);
  } catch (...) {
    for (const Piece& piece : plan.pieces) generation_of(piece.sequence).answer.fail_with(std::current_exception());
    return;
  }
  const double milliseconds = stopwatch.milliseconds();

  const std::size_t vocabulary = model_.config().decoder.vocabulary;
  std::span<float> rows = logits_;
  for (const Piece& piece : plan.pieces) {
    Generation& generation = generation_of(piece.sequence);
    if (generation.answer.tokens().empty()) generation.answer.timings().prefill_ms += milliseconds;
    generation.advance(piece.tokens);
    if (generation.computed < generation.length) continue;
    attempt(generation, [&] { generation.answer.add_token(rows.first(vocabulary)); });
    rows = rows.subspan(vocabulary);
    ++generation.length;
  }
}

void Runner::compute(const std::vector<Piece>& pieces) {
  batch_.clear();
  for (const Piece& piece : pieces) generation_of(piece.sequence).add_to(batch_, piece.tokens);
  Tensor logits;
  team_.run(batch_, backend_, [&] { logits = model_.compute_logits(model_.forward(batch_, *cache_)); });
  logits_.resize(logits.size());
  backend_.download(logits, logits_);
}

}  // namespace foveal
