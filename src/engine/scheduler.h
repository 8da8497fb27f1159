#pragma once

#include <deque>
#include <vector>

#include "engine/block_pool.h"

namespace foveal {

/// A request, as far as the scheduler needs to know it.
struct Sequence {
  int length = 0;                 ///< Its prompt and the tokens generated so far.
  std::vector<int> span_offsets;  ///< Where the tokens of each pass of an encoder start.

  int computed = 0;  ///< Its tokens in the cache.
  int encoded = 0;   ///< Its spans that the encoder has finished.
  std::vector<int> blocks;
};

/// The next `tokens` tokens of a sequence.
struct Piece {
  Sequence* sequence;
  int tokens;
};

/// One step's work.
struct Plan {
  std::vector<Piece> pieces;
  Sequence* to_encode = nullptr;     ///< Its next span gets a slice of the encoder.
  std::vector<Sequence*> preempted;  ///< They have lost their blocks, and will start over.
};

/// Decides what each step computes, first come first served. It only keeps books: the caller does the work, and then
/// advances each sequence's `computed`, `encoded` and `length`.
class Scheduler {
 public:
  struct Limits {
    int blocks = 0;  ///< Any one sequence must fit in them.
    int block_size = 0;
    int prefill_chunk = 0;
    int running = 0;
  };

  explicit Scheduler(const Limits& limits) : limits_(limits), pool_(limits.blocks) {}

  void add(Sequence& sequence) { waiting_.push_back(&sequence); }
  void remove(Sequence& sequence);

  /// Has some work unless there is no sequence. It lasts until the next call.
  const Plan& plan();

 private:
  bool reserve(Sequence& sequence);
  void release(Sequence& sequence);
  void preempt_latest();
  void plan_prefill(Sequence& sequence, int& budget);

  Limits limits_;
  BlockPool pool_;
  std::deque<Sequence*> waiting_;
  std::vector<Sequence*> running_;
  Plan plan_;
};

}  // namespace foveal
