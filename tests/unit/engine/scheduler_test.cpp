#include "engine/scheduler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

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
  EXPECT_EQ(tokens, (std::vector{5, 3, 1}));
}

TEST(Scheduler, EncodesAnImageBeforeTheChunkThatHoldsIt) {
  Scheduler scheduler({.blocks = 100, .block_size = 4, .prefill_chunk = 8, .running = 9});
  Sequence sequence{.length = 20, .span_offsets = {10}};
  scheduler.add(sequence);
  EXPECT_EQ(scheduler.plan().to_encode, nullptr);
  sequence.computed = 8;
  const Plan& plan = scheduler.plan();
  EXPECT_EQ(plan.to_encode, &sequence);
  EXPECT_TRUE(plan.pieces.empty());
}

TEST(Scheduler, FinishesAnyLoadWithoutSharingABlock) {
  constexpr int kLongest = 48;
  int preemptions = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    Scheduler scheduler({.blocks = kLongest / 4, .block_size = 4, .prefill_chunk = 1 + below(20), .running = 4});
    std::vector<Sequence> sequences(8);
    for (Sequence& sequence : sequences) {
      sequence.length = 1 + below(30);
      if (below(2) == 0) sequence.span_offsets = {below(sequence.length)};
      scheduler.add(sequence);
    }
    for (int left = 8, steps = 0; left > 0; ++steps) {
      ASSERT_LT(steps, 5000) << seed;
      const Plan& plan = scheduler.plan();
      preemptions += static_cast<int>(plan.preempted.size());
      std::set<int> taken;
      for (const Sequence& sequence : sequences) {
        for (const int block : sequence.blocks) ASSERT_TRUE(block < kLongest / 4 && taken.insert(block).second);
      }
      for (const auto& [sequence, tokens] : plan.pieces) {
        sequence->computed += tokens;
        ASSERT_LE(sequence->computed, std::min<int>(sequence->length, 4 * sequence->blocks.size()));
        if (sequence->encoded < std::ssize(sequence->span_offsets)) {
          ASSERT_LE(sequence->computed, sequence->span_offsets[0]);
        }
        if (sequence->computed < sequence->length) continue;
        if (++sequence->length <= kLongest) continue;
        scheduler.remove(*sequence);
        --left;
      }
      if (plan.to_encode != nullptr) ++plan.to_encode->encoded;
    }
  }
  EXPECT_GT(preemptions, 0);
}

}  // namespace
}  // namespace foveal
