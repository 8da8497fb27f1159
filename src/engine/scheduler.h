#pragma once

#include <deque>
#include <limits>
#include <vector>

#include "engine/state/block_pool.h"

namespace foveal {

/// A request, as far as the scheduler needs to know it.
struct Sequence {
  /// From the first token of one pass of an encoder to the end of its last.
  struct Span {
    int offset;
    int end;
  };

  static constexpr int kAllScored = std::numeric_limits<int>::max();

  bool is_decoding() const { return computed == length - 1 && encoded == std::ssize(spans); }

  int length = 0;  ///< Its prompt and the tokens generated so far.
  std::vector<Span> spans;
  std::span<const ContentKey> keys;  ///< Of its full blocks. Without them it shares nothing.
  /// The first token before the last whose logits are still wanted, so that it cannot come from the prefix cache.
  int unscored = kAllScored;

  int computed = 0;  ///< Its tokens in the cache.
  int encoded = 0;   ///< Its spans that need nothing more from the encoder.
  int reused = 0;    ///< Its tokens that came from the prefix cache.
  int published = 0;
  std::vector<int> blocks;
};

/// The next `tokens` tokens of a sequence.
struct Piece {
  Sequence* sequence;
  int tokens;
};

/// One step's work: a token of each sequence that is decoding, and either prefill or encoding.
struct Plan {
  std::vector<Piece> pieces;
  Sequence* to_encode = nullptr;     ///< Its next span gets some of the encoder's time.
  std::vector<Sequence*> preempted;  ///< They have lost their blocks, and will start over.
};

/// Decides what each step computes. It only keeps books: the caller does the work, and then advances each sequence's
/// `computed`, `encoded`, `length` and `keys`.
class Scheduler {
 public:
  struct Limits {
    int blocks = 0;  ///< Any one sequence must fit in them.
    int block_size = 0;
    int prefill_chunk = 0;
    int running = 0;
    int idle_blocks = 0;  ///< The prefix cache's budget.
  };

  explicit Scheduler(const Limits& limits) : limits_(limits), pool_(limits.blocks, limits.idle_blocks) {}

  void add(Sequence& sequence) { waiting_.push_back(&sequence); }
  void remove(Sequence& sequence);

  /// Has some work unless there is no sequence. It lasts until the next call.
  const Plan& plan(int most_prefill = std::numeric_limits<int>::max());

  int running() const { return static_cast<int>(running_.size()); }
  int waiting() const { return static_cast<int>(waiting_.size()); }
  const BlockPool& pool() const { return pool_; }

 private:
  void admit();
  bool reserve(Sequence& sequence);
  void publish(Sequence& sequence);
  void reuse_prefix(Sequence& sequence);
  void release(Sequence& sequence);
  void preempt_latest();
  void plan_prompts(int budget);

  Limits limits_;
  BlockPool pool_;
  std::deque<Sequence*> waiting_;
  std::vector<Sequence*> running_;
  std::vector<Sequence*> prompts_;
  bool shortest_first_ = true;
  Plan plan_;
};

}  // namespace foveal
