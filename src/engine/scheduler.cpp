#include "engine/scheduler.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

namespace foveal {
namespace {

/// Each of them takes a row of logits.
constexpr int kMostScoredTokens = 64;

}  // namespace

ScheduledTokens ScheduledTokens::part(int skipped, int tokens, int with_logits) const {
  const auto run_from = [&](int row) { return std::ranges::lower_bound(state_runs, row, {}, &StateRun::first_row); };
  ScheduledTokens some = *this;
  some.first += skipped;
  some.count = tokens;
  some.logit_rows = with_logits;
  some.state_runs = {run_from(skipped), run_from(skipped + tokens)};
  return some;
}

int Scheduler::Sequence::first_wanted() const { return std::min(unscored, length - 1); }

int Scheduler::Sequence::ready_tokens() const {
  return (encoded == std::ssize(spans) ? length : spans[encoded].offset) - state.computed();
}

void Scheduler::add(RequestId request, PromptLayout prompt, std::optional<Group> group) {
  // The same prompt may come again, and must then still compute its last token.
  prompt.branch_points.push_back(prompt.tokens - 1);
  Sequence sequence{.request = request,
                    .group = group,
                    .length = prompt.tokens,
                    .spans = std::move(prompt.spans),
                    .unscored = prompt.is_scored ? 0 : kAllScored,
                    .untapped = prompt.first_tapped.value_or(kAllScored),
                    .state = {std::move(prompt.keys), std::move(prompt.branch_points)}};
  waiting_.push_back(&sequences_.emplace(request, std::move(sequence)).first->second);
}

void Scheduler::remove(RequestId request) {
  Sequence& sequence = sequences_.at(request);
  stop_running(sequence);
  std::erase(waiting_, &sequence);
  sequences_.erase(request);
}

void Scheduler::mark_encoded(const ScheduledEncoding& encoding) {
  sequences_.at(encoding.request).encoded = encoding.span + 1;
}

void Scheduler::mark_computed(const ScheduledTokens& tokens) {
  Sequence& sequence = sequences_.at(tokens.request);
  StateManager::commit(sequence.state, tokens.count);
  sequence.unscored = std::max(sequence.unscored, tokens.end());
  sequence.untapped = std::max(sequence.untapped, tokens.end());
}

void Scheduler::append_tokens(RequestId request, int count, std::span<const ContentKey> keys) {
  Sequence& sequence = sequences_.at(request);
  sequence.length += count;
  sequence.unscored = sequence.untapped = kAllScored;
  sequence.state.extend_keys(keys);
}

void Scheduler::schedule(Sequence& sequence, int count, int guesses) {
  count += guesses;
  const int first = sequence.state.computed();
  plan_.tokens.push_back({.request = sequence.request,
                          .first = first,
                          .count = count,
                          .logit_rows = std::clamp(first + count - sequence.first_wanted(), 0, count),
                          .blocks = sequence.state.blocks(),
                          .encoded_spans = sequence.encoded,
                          .cached_tokens = sequence.state.reused(),
                          .state_runs = memory_.reserve_step(sequence.state, count, guesses),
                          .guesses = guesses});
}

void Scheduler::reuse_prefix(Sequence& sequence) {
  memory_.match(sequence.state, std::min(sequence.first_wanted(), sequence.untapped));
  const int computed = sequence.state.computed();
  while (sequence.encoded < std::ssize(sequence.spans) && sequence.spans[sequence.encoded].end <= computed) {
    ++sequence.encoded;
  }
}

void Scheduler::release(Sequence& sequence) {
  memory_.release(sequence.state);
  sequence.encoded = sequence.proposed = 0;
}

void Scheduler::stop_running(Sequence& sequence) {
  release(sequence);
  if (std::erase(running_, &sequence) > 0 && sequence.group && --running_in_groups_[*sequence.group] == 0) {
    running_in_groups_.erase(*sequence.group);
  }
}

void Scheduler::preempt(Sequence& sequence) {
  stop_running(sequence);
  waiting_.push_front(&sequence);
  plan_.preempted.push_back(sequence.request);
}

int Scheduler::running_in_group_of(const Sequence& sequence) const {
  const auto found = sequence.group ? running_in_groups_.find(*sequence.group) : running_in_groups_.end();
  return found == running_in_groups_.end() ? 0 : found->second;
}

Scheduler::Sequence& Scheduler::first_to_yield() const {
  const auto size_of_group = [&](const Sequence* sequence) { return std::max(1, running_in_group_of(*sequence)); };
  return **std::ranges::max_element(running_.rbegin(), running_.rend(), {}, size_of_group);
}

bool Scheduler::try_to_admit(Sequence& sequence) {
  if (running() >= limits_.running) return false;
  reuse_prefix(sequence);
  if (!memory_.reserve(sequence.state, sequence.length)) {
    release(sequence);
    return false;
  }
  std::erase(waiting_, &sequence);
  running_.push_back(&sequence);
  if (sequence.group) ++running_in_groups_[*sequence.group];
  return true;
}

// The group with the fewest running comes first, and takes room from one that has at least two more.
void Scheduler::admit() {
  while (!waiting_.empty()) {
    Sequence& next =
        **std::ranges::min_element(waiting_, {}, [&](const Sequence* one) { return running_in_group_of(*one); });
    if (try_to_admit(next)) continue;
    const bool may_take_room =
        !running_.empty() && running_in_group_of(first_to_yield()) >= running_in_group_of(next) + 2;
    if (may_take_room) preempt(first_to_yield());
    // At the front, it wins the tie that comes when the other group has nothing running either.
    std::erase(waiting_, &next);
    waiting_.push_front(&next);
    if (!may_take_room) return;
  }
}

void Scheduler::reserve_for_running() {
  for (std::size_t i = 0; i < running_.size();) {
    if (memory_.reserve(running_[i]->state, running_[i]->length)) {
      ++i;
    } else {
      preempt(first_to_yield());
      i = 0;  // The one that left may have come before this one.
    }
  }
}

// The oldest and the shortest take turns, so that neither a long prompt nor a stream of short ones holds up the other.
void Scheduler::plan_prompts(int budget) {
  shortest_first_ = !shortest_first_;
  const auto tokens_left = [](const Sequence* sequence) { return sequence->length - sequence->state.computed(); };
  if (shortest_first_) std::ranges::stable_sort(prompts_, {}, tokens_left);
  for (Sequence* sequence : prompts_) {
    if (sequence->unscored < sequence->length) budget = std::min(budget, kMostScoredTokens);
    const int wanted = std::min(budget, tokens_left(sequence));
    if (wanted == 0) return;
    // Every step reads all the weights, so a prompt waits for the encoder until it can fill its chunk.
    if (sequence->ready_tokens() >= wanted) {
      schedule(*sequence, wanted);
      budget -= wanted;
    } else if (sequence == prompts_.front()) {
      plan_.encoding = {sequence->request, sequence->encoded, sequence->state.computed()};
      return;
    }
  }
}

const StepPlan& Scheduler::plan(int most_prefill) {
  plan_.tokens.clear();
  plan_.encoding.reset();
  plan_.preempted.clear();

  for (Sequence* sequence : running_) memory_.publish(sequence->state);
  reserve_for_running();
  admit();

  prompts_.clear();
  for (int all_guesses = 0; Sequence * sequence : running_) {
    reuse_prefix(*sequence);
    const int proposed = std::exchange(sequence->proposed, 0);
    if (sequence->is_decoding()) {
      const int guesses = memory_.reserve_rewindable(sequence->state, sequence->length, proposed, all_guesses);
      all_guesses += guesses;
      schedule(*sequence, 1, guesses);
    } else {
      prompts_.push_back(sequence);
    }
  }
  plan_prompts(std::min(most_prefill, limits_.prefill_chunk));
  return plan_;
}

}  // namespace foveal
