#include "engine/state/state_manager.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/units.h"

namespace foveal {

const ContentKey* StateManager::snapshot_key(const SequenceState& sequence, int tokens) const {
  const auto [blocks, rest] = std::div(tokens, limits_.block_size);
  const bool has_key = limits_.snapshots > 0 && rest == 0 && blocks > 0 && blocks <= std::ssize(sequence.keys_);
  return has_key ? &sequence.keys_[blocks - 1] : nullptr;
}

bool StateManager::is_branch(const SequenceState& sequence, int tokens) const {
  return tokens == sequence.parted_at_ || std::ranges::any_of(sequence.branch_points_, [&](int point) {
           return point - point % limits_.block_size == tokens;
         });
}

int StateManager::resume_from_snapshot(SequenceState& sequence, int blocks) {
  const int size = limits_.block_size;
  const int first = sequence.computed_ / size;
  // Another prompt has parted from this one here, so a third may well do so too.
  if (blocks > first) sequence.parted_at_ = blocks * size;

  for (; blocks > first; --blocks) {
    const std::optional<int> snapshot = states_.share(sequence.keys_[blocks - 1]);
    if (!snapshot) continue;
    drop_states(sequence);
    sequence.states_.push_back({*snapshot, blocks * size});
    // Its earlier snapshots count as used too, so that they last as long as the conversation does.
    for (const int point : sequence.branch_points_) {
      const ContentKey* key = snapshot_key(sequence, point - point % size);
      if (const std::optional<int> earlier = key != nullptr ? states_.share(*key) : std::nullopt)
        states_.give_back(*earlier);
    }
    break;
  }
  return blocks;
}

// Also for a running sequence, since one that was ahead of it with the same prompt may have published more.
void StateManager::match(SequenceState& sequence, int most_tokens) {
  const int size = limits_.block_size;
  const int most = std::min<int>(most_tokens / size, sequence.keys_.size());
  int end = sequence.computed_ / size;
  while (end < most && blocks_.has(sequence.keys_[end])) ++end;
  if (is_recurrent()) end = resume_from_snapshot(sequence, end);

  // All are held before any is given back, which could make the prefix cache drop one.
  std::vector<int> replaced;
  for (int index = sequence.computed_ / size; index < end; ++index) {
    const int shared = blocks_.share(sequence.keys_[index]).value_or(-1);
    index == std::ssize(sequence.blocks_) ? sequence.blocks_.push_back(shared)
                                          : replaced.push_back(std::exchange(sequence.blocks_[index], shared));
    sequence.reused_ += (index + 1) * size - sequence.computed_;
    sequence.computed_ = (index + 1) * size;
    sequence.published_ = index + 1;
  }
  for (const int block : replaced) blocks_.give_back(block);
}

bool StateManager::reserve(SequenceState& sequence, int length) {
  const int missing = ceil_div(length, limits_.block_size) - static_cast<int>(sequence.blocks_.size());
  if (missing > blocks_.free()) return false;
  for (int i = 0; i < missing; ++i) sequence.blocks_.push_back(blocks_.take());
  return true;
}

int StateManager::reserve_rewindable(SequenceState& sequence, int length, int wanted, int others) {
  const int room = (static_cast<int>(sequence.blocks_.size()) + blocks_.free()) * limits_.block_size - length;
  const int count = std::min({wanted, room, is_recurrent() ? limits_.rewound_tokens - others : wanted});
  reserve(sequence, length + count);
  return count;
}

// A snapshot costs no copy: the sequence leaves its state in that slot, and goes on in another.
std::span<const StateRun> StateManager::reserve_step(SequenceState& sequence, int count, int rewindable) {
  if (!is_recurrent()) return {};
  invariant(rewindable < count && rewindable <= limits_.rewound_tokens);
  std::vector<SequenceState::Held>& states = sequence.states_;
  const int first = sequence.computed_;
  const int end = first + count;

  const int from = states.empty() ? StateRun::kEmpty : states.back().slot;
  if (states.empty() || snapshot_key(sequence, first) != nullptr) states.push_back({states_.take(), first});
  sequence.runs_.assign(1, {.from = from, .to = states.back().slot});
  for (int tokens = first + 1;; ++tokens) {
    ++sequence.runs_.back().rows;
    states.back().tokens = tokens;
    if (tokens == end) return sequence.runs_;
    if (tokens < end - rewindable) {
      const ContentKey* key = snapshot_key(sequence, tokens);
      if (key == nullptr || !is_branch(sequence, tokens) || states_.has(*key)) continue;
      if (snapshots_in_step_ == limits_.snapshots) continue;
      ++snapshots_in_step_;
      ++sequence.snapshots_in_step_;
    }
    const int left = states.back().slot;
    states.push_back({states_.take(), tokens});
    sequence.runs_.push_back({.first_row = tokens - first, .from = left, .to = states.back().slot, .continues = 1});
  }
}

void StateManager::rewind(SequenceState& sequence, int count) {
  sequence.computed_ -= count;
  invariant(sequence.computed_ >= sequence.published_ * limits_.block_size);
  for (const int kept = ceil_div(sequence.computed_, limits_.block_size); std::ssize(sequence.blocks_) > kept;) {
    blocks_.give_back(sequence.blocks_.back());
    sequence.blocks_.pop_back();
  }
  if (!is_recurrent()) return;
  for (; !sequence.states_.empty() && sequence.states_.back().tokens > sequence.computed_;
       sequence.states_.pop_back()) {
    states_.give_back(sequence.states_.back().slot);
  }
  invariant(!sequence.states_.empty() && sequence.states_.back().tokens == sequence.computed_);
}

void StateManager::publish(SequenceState& sequence) {
  const int full = std::min<int>(sequence.computed_ / limits_.block_size, sequence.keys_.size());
  for (int& next = sequence.published_; next < full; ++next) {
    // A block that was computed again, for want of a snapshot, gives way to the one that others can find.
    const std::optional<int> twin = blocks_.share(sequence.keys_[next]);
    twin ? blocks_.give_back(std::exchange(sequence.blocks_[next], *twin))
         : blocks_.publish(sequence.blocks_[next], sequence.keys_[next]);
  }

  // The state at the end of the last full block stays too. It becomes a snapshot if the sequence ends before the next.
  int last_full = 0;
  for (const auto [slot, tokens] : sequence.states_) {
    const ContentKey* key = tokens <= sequence.computed_ ? snapshot_key(sequence, tokens) : nullptr;
    if (key == nullptr) continue;
    last_full = tokens;
    if (is_branch(sequence, tokens)) states_.publish(slot, *key);
  }
  std::erase_if(sequence.states_, [&](SequenceState::Held state) {
    const bool stays = state.tokens == sequence.computed_ || state.tokens == last_full;
    if (!stays) states_.give_back(state.slot);
    return !stays;
  });
  snapshots_in_step_ -= std::exchange(sequence.snapshots_in_step_, 0);
}

void StateManager::drop_states(SequenceState& sequence) {
  for (const SequenceState::Held state : sequence.states_) states_.give_back(state.slot);
  sequence.states_.clear();
}

void StateManager::release(SequenceState& sequence) {
  publish(sequence);
  for (const auto [slot, tokens] : sequence.states_) {
    if (const ContentKey* key = snapshot_key(sequence, tokens)) states_.publish(slot, *key);
  }
  drop_states(sequence);
  // The last block goes first, so that the prefix cache loses a prompt from its end.
  for (const int block : std::views::reverse(sequence.blocks_)) blocks_.give_back(block);
  sequence.blocks_.clear();
  sequence.computed_ = sequence.reused_ = sequence.published_ = 0;
}

}  // namespace foveal
