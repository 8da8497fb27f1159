#include "engine/scheduler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <utility>

namespace foveal {
namespace {

TEST(Scheduler, DecodesBesideAChunkOfPrefill) {
  Scheduler scheduler({.blocks = 100, .block_size = 4, .prefill_chunk = 8, .running = 9});
  Sequence first{.length = 5};
  Sequence second{.length = 20};
  Sequence decoding{.length = 7, .computed = 6};
  for (Sequence* sequence : {&first, &second, &decoding}) scheduler.add(*sequence);
  std::vector<int> tokens;
  for (const Piece& piece : scheduler.plan().pieces) tokens.push_back(piece.tokens);
  EXPECT_EQ(tokens, (std::vector{1, 5, 3}));
}

TEST(Scheduler, EncodesAnImageBeforeTheChunkThatHoldsIt) {
  Scheduler scheduler({.blocks = 100, .block_size = 4, .prefill_chunk = 8, .running = 9});
  Sequence sequence{.length = 20, .spans = {{10, 14}}};
  scheduler.add(sequence);
  EXPECT_EQ(scheduler.plan().to_encode, nullptr);
  sequence.computed = 8;
  const Plan& plan = scheduler.plan();
  EXPECT_EQ(plan.to_encode, &sequence);
  EXPECT_TRUE(plan.pieces.empty());
}

TEST(Scheduler, LetsAShortPromptPassALongOneWithoutStarvingIt) {
  Scheduler scheduler({.blocks = 100, .block_size = 4, .prefill_chunk = 8, .running = 9});
  Sequence page{.length = 200, .spans = {{2, 190}}};
  Sequence question{.length = 30};
  scheduler.add(page);
  scheduler.add(question);
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_EQ(scheduler.plan().to_encode, &page);
    const Plan& plan = scheduler.plan();
    ASSERT_EQ(plan.pieces.size(), 1);
    EXPECT_EQ(plan.pieces[0].sequence, &question);
  }
}

/// A sequence whose tokens are letters. A slot of the cache should hold all the letters up to its own.
struct Lettered : Sequence {
  static constexpr int kBlock = 4;

  void append(char letter) {
    text += letter;
    if (++length % kBlock == 0) own_keys.push_back(key_of({std::as_bytes(std::span(text))}));
    keys = own_keys;
  }
  int slot(int index) const { return blocks.at(index / kBlock) * kBlock + index % kBlock; }

  std::string text;
  std::vector<ContentKey> own_keys;
  int final_length = 0;
  bool is_over = false;
};

TEST(Scheduler, GivesEverySequenceItsOwnPastUnderAnyLoad) {
  constexpr int kLongest = 48;
  constexpr int kSequences = 10;
  int preemptions = 0;
  int reused = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    const auto letter = [&] { return below(12) == 0 ? 'b' : 'a'; };
    const Scheduler::Limits limits{kLongest / Lettered::kBlock + below(20), Lettered::kBlock, 1 + below(20), 4,
                                   below(12)};
    Scheduler scheduler(limits);
    std::vector<std::string> cache(limits.blocks * Lettered::kBlock);
    std::vector<Lettered> sequences(kSequences);
    int added = 0;
    int left = kSequences;
    const auto end = [&](Lettered& sequence) {
      scheduler.remove(sequence);
      left -= std::exchange(sequence.is_over, true) ? 0 : 1;
    };
    for (int steps = 0; left > 0; ++steps) {
      ASSERT_LT(steps, 5000);
      if (added < kSequences && (below(4) == 0 || left + added == kSequences)) {
        Lettered& fresh = sequences[added++];
        for (int i = below(30); i >= 0; --i) fresh.append(letter());
        fresh.final_length = fresh.length + below(kLongest - fresh.length + 1);
        if (const int offset = below(fresh.length); below(2) == 0)
          fresh.spans = {{offset, offset + 1 + below(fresh.length - offset)}};
        scheduler.add(fresh);
      }
      const Plan& plan = scheduler.plan();
      ASSERT_TRUE(!plan.pieces.empty() || plan.to_encode != nullptr);
      ASSERT_LE(scheduler.pool().idle(), limits.idle_blocks);
      preemptions += static_cast<int>(plan.preempted.size());
      for (const auto& [sequence, tokens] : plan.pieces) {
        auto& lettered = static_cast<Lettered&>(*sequence);
        for (int i = 0; i < tokens; ++i, ++lettered.computed)
          cache[lettered.slot(lettered.computed)] = lettered.text.substr(0, lettered.computed + 1);
        ASSERT_TRUE(lettered.encoded == std::ssize(lettered.spans) || lettered.computed <= lettered.spans[0].offset);
      }
      for (const auto& [sequence, tokens] : plan.pieces) {
        auto& lettered = static_cast<Lettered&>(*sequence);
        for (int i = 0; i < lettered.computed; ++i) ASSERT_EQ(cache[lettered.slot(i)], lettered.text.substr(0, i + 1));
        reused += lettered.reused;
        if (lettered.computed == lettered.length)
          lettered.length == lettered.final_length ? end(lettered) : lettered.append(letter());
      }
      if (plan.to_encode != nullptr) ++plan.to_encode->encoded;
      if (below(60) == 0) end(sequences[below(added)]);
    }
    EXPECT_EQ(scheduler.pool().free(), limits.blocks);
  }
  EXPECT_GT(preemptions, 0);
  EXPECT_GT(reused, 0);
}

}  // namespace
}  // namespace foveal
