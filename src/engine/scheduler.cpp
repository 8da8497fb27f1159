#include "engine/scheduler.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "base/units.h"

namespace foveal {
namespace {

/// Each of them takes a row of logits.
constexpr int kMostScoredTokens = 64;

}  // namespace

int Scheduler::Sequence::first_wanted() const { return std::min(unscored, length - 1); }

int Scheduler::Sequence::ready_tokens() const {
  return (encoded == std::ssize(spans) ? length : spans[encoded].offset) - computed;
}

ScheduledTokens Scheduler::Sequence::next_tokens(int count) const {
  return {.request = request,
          .first = computed,
          .count = count,
          .logit_rows = std::clamp(computed + count - first_wanted(), 0, count),
          .blocks = blocks,
          .encoded_spans = encoded,
          .cached_tokens = reused};
}

void Scheduler::add(RequestId request, PromptLayout prompt) {
  Sequence& sequence = sequences_[request];
  sequence = {.request = request,
              .length = prompt.tokens,
              .spans = std::move(prompt.spans),
              .keys = std::move(prompt.keys),
              .unscored = prompt.is_scored ? 0 : kAllScored};
  waiting_.push_back(&sequence);
}

void Scheduler::remove(RequestId request) {
  Sequence& sequence = sequences_.at(request);
  release(sequence);
  std::erase(running_, &sequence);
  std::erase(waiting_, &sequence);
  sequences_.erase(request);
}

void Scheduler::mark_encoded(const ScheduledEncoding& encoding) {
  sequences_.at(encoding.request).encoded = encoding.span + 1;
}

void Scheduler::mark_computed(const ScheduledTokens& tokens) {
  Sequence& sequence = sequences_.at(tokens.request);
  sequence.computed = tokens.end();
  sequence.unscored = std::max(sequence.unscored, sequence.computed);
}

void Scheduler::append_token(RequestId request, std::span<const ContentKey> keys) {
  Sequence& sequence = sequences_.at(request);
  ++sequence.length;
  sequence.unscored = kAllScored;
  std::ranges::copy(keys.subspan(sequence.keys.size()), std::back_inserter(sequence.keys));
}

bool Scheduler::reserve(Sequence& sequence) {
  const int missing = ceil_div(sequence.length, limits_.block_size) - static_cast<int>(sequence.blocks.size());
  if (missing > blocks_.free()) return false;
  for (int i = 0; i < missing; ++i) sequence.blocks.push_back(blocks_.take());
  return true;
}

void Scheduler::publish(Sequence& sequence) {
  const int full = std::min<int>(sequence.computed / limits_.block_size, sequence.keys.size());
  for (int& next = sequence.published; next < full; ++next) blocks_.publish(sequence.blocks[next], sequence.keys[next]);
}

// Also for a running sequence, since one that was ahead of it with the same prompt may have published more.
void Scheduler::reuse_prefix(Sequence& sequence) {
  const int size = limits_.block_size;
  const int end = std::min<int>(sequence.first_wanted() / size, sequence.keys.size());
  for (int index = sequence.computed / size; index < end; ++index) {
    const std::optional<int> shared = blocks_.share(sequence.keys[index]);
    if (!shared) break;
    if (index == std::ssize(sequence.blocks)) {
      sequence.blocks.push_back(*shared);
    } else {
      blocks_.give_back(std::exchange(sequence.blocks[index], *shared));
    }
    sequence.reused += (index + 1) * size - sequence.computed;
    sequence.computed = (index + 1) * size;
    sequence.published = index + 1;
  }
  while (sequence.encoded < std::ssize(sequence.spans) && sequence.spans[sequence.encoded].end <= sequence.computed) {
    ++sequence.encoded;
  }
}

// The last block goes first, so that the prefix cache loses a prompt from its end.
void Scheduler::release(Sequence& sequence) {
  publish(sequence);
  for (const int block : std::views::reverse(sequence.blocks)) blocks_.give_back(block);
  sequence.blocks.clear();
  sequence.computed = sequence.encoded = sequence.reused = sequence.published = 0;
}

void Scheduler::preempt_latest() {
  Sequence& latest = *running_.back();
  running_.pop_back();
  release(latest);
  waiting_.push_front(&latest);
  plan_.preempted.push_back(latest.request);
}

void Scheduler::admit() {
  for (; !waiting_.empty() && running() < limits_.running; waiting_.pop_front()) {
    Sequence& first = *waiting_.front();
    reuse_prefix(first);
    if (!reserve(first)) return release(first);
    running_.push_back(&first);
  }
}

// The oldest and the shortest take turns, so that neither a long prompt nor a stream of short ones holds up the other.
void Scheduler::plan_prompts(int budget) {
  shortest_first_ = !shortest_first_;
  const auto tokens_left = [](const Sequence* sequence) { return sequence->length - sequence->computed; };
  if (shortest_first_) std::ranges::stable_sort(prompts_, {}, tokens_left);
  for (Sequence* sequence : prompts_) {
    if (sequence->unscored < sequence->length) budget = std::min(budget, kMostScoredTokens);
    const int wanted = std::min(budget, tokens_left(sequence));
    if (wanted == 0) return;
    // Every step reads all the weights, so a prompt waits for the encoder until it can fill its chunk.
    if (sequence->ready_tokens() >= wanted) {
      plan_.tokens.push_back(sequence->next_tokens(wanted));
      budget -= wanted;
    } else if (sequence == prompts_.front()) {
      plan_.encoding = {sequence->request, sequence->encoded, sequence->computed};
      return;
    }
  }
}

const StepPlan& Scheduler::plan(int most_prefill) {
  plan_.tokens.clear();
  plan_.encoding.reset();
  plan_.preempted.clear();

  for (Sequence* sequence : running_) publish(*sequence);
  for (std::size_t i = 0; i < running_.size(); ++i) {
    while (i < running_.size() && !reserve(*running_[i])) preempt_latest();
  }
  admit();

  prompts_.clear();
  for (Sequence* sequence : running_) {
    reuse_prefix(*sequence);
    sequence->is_decoding() ? plan_.tokens.push_back(sequence->next_tokens(1)) : prompts_.push_back(sequence);
  }
  plan_prompts(std::min(most_prefill, limits_.prefill_chunk));
  return plan_;
}

}  // namespace foveal
