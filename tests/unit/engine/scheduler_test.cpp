#include "engine/scheduler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <utility>

namespace foveal {
namespace {

constexpr Scheduler::Limits kRoomy{.memory = {.blocks = 100, .block_size = 4}, .prefill_chunk = 8, .running = 9};

TEST(Scheduler, DecodesBesideAChunkOfPrefill) {
  Scheduler scheduler(kRoomy);
  scheduler.add(0, {.tokens = 6});
  scheduler.mark_computed(scheduler.plan().tokens.at(0));
  scheduler.append_tokens(0, 1, {});
  scheduler.add(1, {.tokens = 5});
  scheduler.add(2, {.tokens = 20});
  std::vector<int> counts;
  for (const ScheduledTokens& work : scheduler.plan().tokens) counts.push_back(work.count);
  EXPECT_EQ(counts, (std::vector{1, 5, 3}));
}

TEST(Scheduler, EncodesAnImageBeforeTheChunkThatHoldsIt) {
  Scheduler scheduler(kRoomy);
  scheduler.add(7, {.tokens = 20, .spans = {{10, 14}}});
  const StepPlan& first = scheduler.plan();
  EXPECT_FALSE(first.encoding);
  scheduler.mark_computed(first.tokens.at(0));
  const StepPlan& second = scheduler.plan();
  EXPECT_EQ(second.encoding.value_or(ScheduledEncoding()).request, 7);
  EXPECT_TRUE(second.tokens.empty());
}

TEST(Scheduler, LetsAShortPromptPassALongOneWithoutStarvingIt) {
  constexpr RequestId kPage = 1;
  constexpr RequestId kQuestion = 2;
  Scheduler scheduler(kRoomy);
  scheduler.add(kPage, {.tokens = 200, .spans = {{2, 190}}});
  scheduler.add(kQuestion, {.tokens = 30});
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_EQ(scheduler.plan().encoding.value_or(ScheduledEncoding()).request, kPage);
    const StepPlan& plan = scheduler.plan();
    ASSERT_EQ(plan.tokens.size(), 1);
    EXPECT_EQ(plan.tokens[0].request, kQuestion);
  }
}

TEST(Scheduler, SharesThePlacesEvenlyAmongGroups) {
  Scheduler scheduler(kRoomy);
  const auto preempted_for = [&](RequestId first, int count, std::optional<Group> group) {
    for (int i = 0; i < count; ++i) scheduler.add(first + i, {.tokens = 1}, group);
    return scheduler.plan().preempted;
  };
  EXPECT_EQ(preempted_for(0, 20, 1), std::vector<RequestId>{});
  EXPECT_EQ(preempted_for(100, 1, {}), std::vector<RequestId>{8});
  EXPECT_EQ(preempted_for(200, 20, 2), (std::vector<RequestId>{7, 6, 5, 4}));
  EXPECT_EQ(scheduler.plan().preempted, std::vector<RequestId>{});
  EXPECT_EQ(scheduler.running(), kRoomy.running);
}

TEST(Scheduler, LetsAPromptThatNeedsAllTheCacheComeBetweenTheAnswersOfAGroup) {
  Scheduler scheduler(kRoomy);
  for (RequestId answer = 0; answer < 20; ++answer) scheduler.add(answer, {.tokens = 8}, 1);
  scheduler.plan();
  scheduler.add(100, {.tokens = 399});
  EXPECT_EQ(scheduler.plan().tokens.at(0).request, 0);
  scheduler.remove(0);
  EXPECT_EQ(scheduler.plan().tokens.at(0).request, 100);
}

/// A sequence whose tokens are letters. A slot of the cache should hold all the letters up to its own.
struct Lettered {
  static constexpr int kBlock = 4;

  static int slot(const ScheduledTokens& work, int index) {
    return work.blocks[index / kBlock] * kBlock + index % kBlock;
  }
  int length() const { return static_cast<int>(text.size()); }
  void append(char letter) {
    text += letter;
    if (length() % kBlock == 0) keys.push_back(key_of({std::as_bytes(std::span(text))}));
  }

  std::string text;
  std::vector<ContentKey> keys;
  std::vector<PromptLayout::Span> spans;
  int next_with_logits = 0;
  int final_length = 0;
  bool is_over = false;
};

/// A recurrent state should hold all the letters that it has taken. No slot may be written by one sequence and used by
/// another in the same step.
void run_recurrence(const StepPlan& plan, const std::vector<Lettered>& sequences, std::vector<std::string>& states) {
  std::map<int, RequestId> writers;
  for (const ScheduledTokens& work : plan.tokens) {
    for (const StateRun& run : work.state_runs) ASSERT_TRUE(writers.emplace(run.to, work.request).second);
  }
  for (const ScheduledTokens& work : plan.tokens) {
    const std::string& text = sequences[work.request].text;
    int taken = work.first;
    for (const StateRun& run : work.state_runs) {
      ASSERT_TRUE(!writers.contains(run.from) || writers[run.from] == work.request);
      ASSERT_EQ(work.first + run.first_row, taken);
      ASSERT_EQ(run.from == StateRun::kEmpty ? "" : states.at(run.from), text.substr(0, taken));
      taken += run.rows;
      states.at(run.to) = text.substr(0, taken);
    }
    ASSERT_EQ(taken, work.end());
  }
}

/// The parameter says whether the model has recurrent layers.
using AnyLoad = testing::TestWithParam<bool>;
INSTANTIATE_TEST_SUITE_P(Scheduler, AnyLoad, testing::Bool());

TEST_P(AnyLoad, GivesEverySequenceItsOwnPastAndEachRowOfLogitsOnce) {
  constexpr int kLongest = 48;
  constexpr int kSequences = 10;
  int preemptions = 0;
  int reused = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    const auto letter = [&] { return below(12) == 0 ? 'b' : 'a'; };
    const StateManager::Limits limits{.blocks = kLongest / Lettered::kBlock + below(20),
                                      .block_size = Lettered::kBlock,
                                      .idle_blocks = below(12),
                                      .sequences = GetParam() ? 4 : 0,
                                      .snapshots = GetParam() ? below(6) : 0};
    Scheduler scheduler({.memory = limits, .prefill_chunk = 1 + below(20), .running = 4});
    std::vector<std::string> states(limits.states());
    std::vector<std::string> cache(limits.blocks * Lettered::kBlock);
    std::vector<Lettered> sequences(kSequences);
    int added = 0;
    int left = kSequences;
    const auto end = [&](RequestId request) {
      if (std::exchange(sequences[request].is_over, true)) return;
      scheduler.remove(request);
      --left;
    };
    for (int steps = 0; left > 0; ++steps) {
      ASSERT_LT(steps, 5000);
      if (added < kSequences && (below(4) == 0 || left + added == kSequences)) {
        Lettered& fresh = sequences[added];
        for (int i = below(30); i >= 0; --i) fresh.append(letter());
        fresh.final_length = fresh.length() + below(kLongest - fresh.length() + 1);
        if (const int offset = below(fresh.length()); below(2) == 0)
          fresh.spans = {{offset, offset + 1 + below(fresh.length() - offset)}};
        const bool is_scored = below(3) == 0;
        fresh.next_with_logits = is_scored ? 0 : fresh.length() - 1;
        const int group = below(4);
        scheduler.add(added++, {fresh.length(), fresh.spans, fresh.keys, is_scored, {below(30), below(30)}},
                      group < 2 ? std::optional<Group>(group) : std::nullopt);
      }
      const StepPlan& plan = scheduler.plan();
      ASSERT_TRUE(!plan.tokens.empty() || plan.encoding);
      ASSERT_LE(scheduler.memory().blocks().idle(), limits.idle_blocks);
      ASSERT_LE(scheduler.memory().states().idle(), limits.snapshots);
      if (GetParam()) {
        ASSERT_NO_FATAL_FAILURE(run_recurrence(plan, sequences, states));
      }
      preemptions += static_cast<int>(plan.preempted.size());
      for (const ScheduledTokens& work : plan.tokens) {
        const Lettered& own = sequences[work.request];
        ASSERT_GE(std::ssize(work.blocks) * Lettered::kBlock, work.end());
        for (int i = work.first; i < work.end(); ++i) cache[Lettered::slot(work, i)] = own.text.substr(0, i + 1);
        ASSERT_TRUE(work.encoded_spans == std::ssize(own.spans) || work.end() <= own.spans[0].offset);
      }
      for (const ScheduledTokens& work : plan.tokens) {
        Lettered& own = sequences[work.request];
        for (int i = 0; i < work.end(); ++i) ASSERT_EQ(cache[Lettered::slot(work, i)], own.text.substr(0, i + 1));
        for (int i = work.first_with_logits(); i < work.end(); ++i) ASSERT_EQ(i, own.next_with_logits++);
        reused += work.cached_tokens;
        scheduler.mark_computed(work);
        if (work.end() < own.length()) continue;
        ASSERT_EQ(own.next_with_logits, own.length());
        if (own.length() == own.final_length) {
          end(work.request);
        } else {
          own.append(letter());
          scheduler.append_tokens(work.request, 1, own.keys);
        }
      }
      if (plan.encoding) scheduler.mark_encoded(*plan.encoding);
      if (below(60) == 0) end(below(added));
    }
    EXPECT_EQ(scheduler.memory().blocks().free(), limits.blocks);
    EXPECT_EQ(scheduler.memory().states().free(), limits.states());
  }
  EXPECT_GT(preemptions, 0);
  EXPECT_GT(reused, 0);
}

}  // namespace
}  // namespace foveal
