#include "engine/state/state_manager.h"

#include <gtest/gtest.h>

#include <string>

namespace foveal {
namespace {

constexpr int kBlock = 4;

/// A model whose state is the letters that it has taken.
class RecurrentStates : public testing::Test {
 protected:
  static SequenceState sequence_of(const std::string& text, std::vector<int> branch_points = {}) {
    std::vector<ContentKey> keys;
    for (std::size_t end = kBlock; end <= text.size(); end += kBlock) {
      keys.push_back(key_of({std::as_bytes(std::span(text).first(end))}));
    }
    return {std::move(keys), std::move(branch_points)};
  }

  /// Gives the state after the letters.
  std::string step(SequenceState& sequence, const std::string& letters, int rewindable = 0) {
    const int count = static_cast<int>(letters.size());
    EXPECT_TRUE(manager.reserve(sequence, sequence.computed() + count));
    std::string state;
    for (const StateRun& run : manager.reserve_step(sequence, count, rewindable)) {
      state = (run.from == StateRun::kEmpty ? "" : states.at(run.from)) + letters.substr(run.first_row, run.rows);
      states.at(run.to) = state;
    }
    StateManager::commit(sequence, count);
    return state;
  }

  /// Gives the tokens that came from the prefix cache.
  int answer(const std::string& text, std::vector<int> branch_points = {}) {
    SequenceState sequence = sequence_of(text, std::move(branch_points));
    manager.match(sequence, static_cast<int>(text.size()) - 1);
    const int reused = sequence.reused();
    EXPECT_EQ(step(sequence, text.substr(reused)), text);
    manager.release(sequence);
    return reused;
  }

  static constexpr StateManager::Limits kLimits{
      .blocks = 40, .block_size = kBlock, .idle_blocks = 40, .sequences = 1, .snapshots = 4, .rewound_tokens = 3};
  StateManager manager{kLimits};
  std::vector<std::string> states = std::vector<std::string>(kLimits.states());
};

TEST_F(RecurrentStates, APromptResumesFromTheBlockOfABranchPoint) {
  EXPECT_EQ(answer("system....first question", {10}), 0);
  EXPECT_EQ(answer("system....second question"), 8);
}

TEST_F(RecurrentStates, APlaceWhereTwoPromptsPartedServesTheThird) {
  EXPECT_EQ(answer("shared start, one"), 0);
  EXPECT_EQ(answer("shared start, two"), 0);
  EXPECT_EQ(answer("shared start, six"), 12);
}

TEST_F(RecurrentStates, ASequenceGoesOnFromAnyOfItsLastTokensWithoutASecondPass) {
  for (int prompt = 1; prompt <= 2 * kBlock; ++prompt) {
    for (int rejected = 0; rejected <= 3; ++rejected) {
      const std::string kept =
          std::string(prompt, static_cast<char>('a' + rejected)) + std::string("wxyz", 4 - rejected);
      SequenceState sequence = sequence_of(kept + "!");
      step(sequence, kept.substr(0, prompt));
      manager.publish(sequence);
      step(sequence, "wxyz", 3);
      manager.rewind(sequence, rejected);
      manager.publish(sequence);
      EXPECT_EQ(step(sequence, "!"), kept + "!");
      manager.release(sequence);
      answer(kept + "! and more");
    }
  }
  EXPECT_EQ(manager.states().free(), kLimits.states());
}

}  // namespace
}  // namespace foveal
