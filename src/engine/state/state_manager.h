#pragma once

#include <span>
#include <vector>

#include "backend/delta_net.h"
#include "engine/state/block_manager.h"

namespace foveal {

/// What one sequence remembers. Only the `StateManager` changes it.
class SequenceState {
 public:
  /// `keys` are those of its full blocks, and without them it shares nothing. `branch_points` are the places, in
  /// tokens, where a later prompt is likely to part from this one.
  SequenceState(std::vector<ContentKey> keys, std::vector<int> branch_points)
      : keys_(std::move(keys)), branch_points_(std::move(branch_points)) {}

  /// `keys` are those of all its full blocks.
  void extend_keys(std::span<const ContentKey> keys) {
    keys_.insert(keys_.end(), keys.begin() + std::ssize(keys_), keys.end());
  }

  /// The tokens that it remembers.
  int computed() const { return computed_; }
  /// Those of them that came from the prefix cache.
  int reused() const { return reused_; }
  std::span<const int> blocks() const { return blocks_; }

 private:
  friend class StateManager;

  /// A slot that holds the recurrent state after so many tokens.
  struct Held {
    int slot;
    int tokens;
  };

  std::vector<ContentKey> keys_;
  std::vector<int> branch_points_;
  int parted_at_ = 0;  ///< Where it parts from the likest prompt in the prefix cache.
  int computed_ = 0;
  int reused_ = 0;
  int published_ = 0;  ///< Its blocks that the prefix cache has been offered.
  std::vector<int> blocks_;
  std::vector<Held> states_;    ///< The latest is last.
  std::vector<StateRun> runs_;  ///< Of the step that is under way.
  int snapshots_in_step_ = 0;
};

/// Owns all that sequences remember, and is the prefix cache: blocks of keys and values, and the states of any
/// recurrent layers. Keys and values can be cut back to any token. A state cannot, so a prompt resumes only where a
/// snapshot was kept. A snapshot lies at the end of a block, and has that block's key.
class StateManager {
 public:
  struct Limits {
    int blocks = 0;  ///< Any one sequence must fit in them.
    int block_size = 0;
    int idle_blocks = 0;  ///< The prefix cache's budget.
    // These are 0 for a model without recurrent layers.
    int sequences = 0;       ///< The most that have a state at one time.
    int snapshots = 0;       ///< The prefix cache's budget.
    int rewound_tokens = 0;  ///< In one step, of all sequences together.

    /// Each sequence needs its latest state, and the one at the end of its last full block.
    int states() const { return 2 * sequences + rewound_tokens + snapshots; }
  };

  explicit StateManager(const Limits& limits)
      : limits_(limits), blocks_(limits.blocks, limits.idle_blocks), states_(limits.states(), limits.snapshots) {}

  /// Takes as many of the first `most_tokens` from the prefix cache as it has.
  void match(SequenceState& sequence, int most_tokens);
  /// Gives the sequence room for `length` tokens, unless there is too little.
  bool reserve(SequenceState& sequence, int length);
  /// Gives it room for up to `wanted` more tokens after those, which may be taken back, and says for how many. The
  /// step's other sequences have got `others` such tokens.
  int reserve_rewindable(SequenceState& sequence, int length, int wanted, int others);
  /// Gives the way of its state through its next `count` tokens, with rows that count from the first of them. The last
  /// `rewindable` of them, which are fewer than all, may be taken back. The result lasts until the next call.
  std::span<const StateRun> reserve_step(SequenceState& sequence, int count, int rewindable = 0);
  /// The step has computed those tokens.
  static void commit(SequenceState& sequence, int count) { sequence.computed_ += count; }
  /// Takes back the last tokens of that step and their blocks, with no need to compute again.
  void rewind(SequenceState& sequence, int count);
  /// The step's tokens stay. What it computed is offered to other sequences.
  void publish(SequenceState& sequence);
  /// The sequence forgets everything, though the prefix cache may keep it.
  void release(SequenceState& sequence);

  const BlockManager& blocks() const { return blocks_; }
  const BlockManager& states() const { return states_; }

 private:
  bool is_recurrent() const { return limits_.sequences > 0; }
  /// The key of the block that ends after so many tokens, if a snapshot can be kept there.
  const ContentKey* snapshot_key(const SequenceState& sequence, int tokens) const;
  bool is_branch(const SequenceState& sequence, int tokens) const;
  /// Gives how many of the first `blocks` the sequence can resume after.
  int resume_from_snapshot(SequenceState& sequence, int blocks);
  void drop_states(SequenceState& sequence);

  Limits limits_;
  BlockManager blocks_;
  BlockManager states_;
  int snapshots_in_step_ = 0;  ///< They hold slots that the idle snapshots would have had.
};

}  // namespace foveal
