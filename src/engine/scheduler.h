#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/state/state_manager.h"

namespace foveal {

using RequestId = std::int64_t;
/// The requests of a group, such as the answers to one prompt, get no more room together than any other needs.
using Group = std::uint64_t;

/// What the scheduler needs to know of a request's prompt.
struct PromptLayout {
  /// From the first token of one pass of an encoder to the end of its last.
  struct Span {
    int offset;
    int end;
  };

  int tokens = 0;
  std::vector<Span> spans;
  std::vector<ContentKey> keys;    ///< Of its full blocks. Without them it shares nothing.
  bool is_scored = false;          ///< Every token's logits are wanted, so none can come from the prefix cache.
  std::vector<int> branch_points;  ///< Where a later prompt is likely to part from this one, in tokens.
  /// The prefix cache may give only the tokens before this, since a hidden state is wanted from here on.
  std::optional<int> first_tapped;
};

/// The tokens of one request that a step computes.
struct ScheduledTokens {
  int end() const { return first + count; }
  int first_with_logits() const { return end() - logit_rows; }
  /// Some of its tokens, from the one that is `skipped` after its first. Their state runs must not be cut.
  ScheduledTokens part(int skipped, int tokens, int with_logits) const;

  RequestId request = 0;
  int first = 0;
  int count = 0;
  int logit_rows = 0;                    ///< So many of the last tokens give logits.
  std::span<const int> blocks;           ///< Its blocks of the KV cache.
  int encoded_spans = 0;                 ///< Its spans that need nothing more from the encoder.
  int cached_tokens = 0;                 ///< Its tokens that came from the prefix cache.
  std::span<const StateRun> state_runs;  ///< Empty without recurrent layers.
  int guesses = 0;                       ///< So many of the last tokens are guesses, which may be taken back.
};

/// The span that gets some of the encoder's time in a step.
struct ScheduledEncoding {
  RequestId request = 0;
  int span = 0;
  int computed_tokens = 0;  ///< The request's tokens that are already in the KV cache.
};

/// One step's work: a token and some guesses of each request that is decoding, and either prefill or encoding.
struct StepPlan {
  std::vector<ScheduledTokens> tokens;
  std::optional<ScheduledEncoding> encoding;
  std::vector<RequestId> preempted;  ///< They have lost their blocks, and will start over.
};

/// Decides what each step computes. It only keeps books: the caller does the work, and reports what was done.
class Scheduler {
 public:
  struct Limits {
    StateManager::Limits memory;
    int prefill_chunk = 0;
    int running = 0;
  };

  explicit Scheduler(const Limits& limits) : limits_(limits), memory_(limits.memory) {}

  /// Without a group, it is one by itself.
  void add(RequestId request, PromptLayout prompt, std::optional<Group> group = {});
  void remove(RequestId request);
  bool has(RequestId request) const { return sequences_.contains(request); }

  /// If the request is decoding, the next plan gives it up to so many guesses. They never preempt a request.
  void propose(RequestId request, int guesses) { sequences_.at(request).proposed = guesses; }

  /// Has some work unless there is no request. It lasts until the next call, or until one of its requests is removed.
  const StepPlan& plan(int most_prefill = std::numeric_limits<int>::max());

  void mark_encoded(const ScheduledEncoding& encoding);
  void mark_computed(const ScheduledTokens& tokens);
  /// Takes back the last of the guesses that were just computed.
  void reject(RequestId request, int guesses) { memory_.rewind(sequences_.at(request).state, guesses); }
  /// The request has grown by some tokens. `keys` are those of all its full blocks.
  void append_tokens(RequestId request, int count, std::span<const ContentKey> keys);

  int running() const { return static_cast<int>(running_.size()); }
  int waiting() const { return static_cast<int>(waiting_.size()); }
  const StateManager& memory() const { return memory_; }

 private:
  static constexpr int kAllScored = std::numeric_limits<int>::max();

  /// The scheduler's own record of a request.
  struct Sequence {
    bool is_decoding() const { return state.computed() == length - 1 && encoded == std::ssize(spans); }
    /// The first token whose logits are still wanted. The prefix cache may give only tokens before it.
    int first_wanted() const;
    /// The tokens that wait for nothing from the encoder.
    int ready_tokens() const;

    RequestId request = 0;
    std::optional<Group> group;
    int length = 0;  ///< Its prompt and the tokens generated so far.
    std::vector<PromptLayout::Span> spans;
    int unscored = kAllScored;  ///< The first token of a scored prompt that has not given its logits.
    int untapped = kAllScored;  ///< The same for a prompt whose hidden states are wanted.

    // Preemption resets these.
    int proposed = 0;  ///< Guesses for the next step.
    int encoded = 0;   ///< Its spans that need nothing more from the encoder.
    SequenceState state;
  };

  int running_in_group_of(const Sequence& sequence) const;
  /// The latest of the group that has the most running.
  Sequence& first_to_yield() const;
  bool try_to_admit(Sequence& sequence);
  void admit();
  void reserve_for_running();
  void schedule(Sequence& sequence, int count, int guesses = 0);
  void reuse_prefix(Sequence& sequence);
  void release(Sequence& sequence);
  void stop_running(Sequence& sequence);
  void preempt(Sequence& sequence);
  void plan_prompts(int budget);

  Limits limits_;
  StateManager memory_;
  std::map<RequestId, Sequence> sequences_;
  std::deque<Sequence*> waiting_;
  std::vector<Sequence*> running_;
  std::map<Group, int> running_in_groups_;
  std::vector<Sequence*> prompts_;
  bool shortest_first_ = true;
  StepPlan plan_;
};

}  // namespace foveal
