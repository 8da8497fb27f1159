#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <string>

#include "engine/drafts/draft_planner.h"
#include "engine/drafts/prediction.h"

namespace foveal {
namespace {

SharedTokens letters(std::string_view text) {
  return std::make_shared<const std::vector<TokenId>>(text.begin(), text.end());
}

/// What the drafter guesses once it has followed the whole answer.
std::vector<Guess> guesses_after(LookupDrafter drafter, std::string_view answer, int most) {
  const std::vector<TokenId> tokens = *letters(answer);
  for (std::size_t size = 1; size <= tokens.size(); ++size) {
    drafter.follow(std::span(tokens).first(size), Verdict::kNotTried);
  }
  return drafter.propose(tokens, most);
}

std::string guessed(SharedTokens text, std::string_view answer, int most = 4) {
  std::string spelled;
  for (const Guess& guess : guesses_after({std::move(text), 1}, answer, most))
    spelled += static_cast<char>(guess.token);
  return spelled;
}

TEST(Lookup, GoesOnFromTheLongestMatchUpToTheEndOfItsText) {
  EXPECT_EQ(guessed(letters("bc123 abc456"), "abc"), "456");
  EXPECT_EQ(guessed(letters("abc"), "abc"), "");
  EXPECT_EQ(guessed(letters("abc"), "x"), "");
  EXPECT_EQ(guessed(letters(""), "x"), "");
}

TEST(Lookup, FindsItsPlaceAgainAfterTheAnswerDeparts) {
  EXPECT_EQ(guessed(letters("a=1;bcd=2;e=3;"), "a=1;bcd=XY;"), "e=3;");
}

TEST(Lookup, ContinuesALoopOfTheAnswerItself) { EXPECT_EQ(guessed(nullptr, "xabab", 5), "ababa"); }

TEST(Lookup, TrustsATextAsFarAsItHasBeenRight) {
  const auto chance_after = [](std::string_view answer) {
    return guesses_after({letters("a1 b2 c3 d4 e5 f6 g7 h8 z9"), 1}, answer, 1).at(0).chance;
  };
  EXPECT_GT(chance_after("h8.g7.f6.e5.d4.c3.z"), 0.7);
  EXPECT_LT(chance_after("h0.g0.f0.e0.d0.c0.z"), 0.3);
}

int longest_common_subsequence(const std::string& a, const std::string& b) {
  std::vector<std::vector<int>> best(a.size() + 1, std::vector<int>(b.size() + 1));
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      best[i + 1][j + 1] = a[i] == b[j] ? best[i][j] + 1 : std::max(best[i][j + 1], best[i + 1][j]);
    }
  }
  return best.back().back();
}

TEST(Prediction, CountsTheLongestCommonSubsequence) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const auto text = [&] {
      std::string drawn(random() % 300, 'a');
      for (char& letter : drawn) letter = static_cast<char>('a' + random() % (1 + seed));
      return drawn;
    };
    const std::string prediction = text();
    const std::string answer = text();
    PredictionScore score(letters(prediction));
    for (const char letter : answer) score.append(letter);
    const int common = longest_common_subsequence(prediction, answer);
    EXPECT_EQ(score.counts().accepted, common) << seed;
    EXPECT_EQ(score.counts().rejected, std::ssize(prediction) - common) << seed;
  }
}

/// Decodes on a noisy machine whose steps take 100 ms and `row_ms` for each row. Gives the speed over that without
/// guesses. Each answer's guesses are right with a chance of its own at each step, of up to `best_chance`.
double gain_from_guesses(int sequences, double row_ms, float best_chance) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform;
  DraftPlanner planner(64);
  double tokens = 0;
  double milliseconds = 0;
  for (int step = 0; step < 500; ++step) {
    std::vector<std::vector<Guess>> drafts(sequences);
    for (std::vector<Guess>& draft : drafts) draft.assign(kMostGuesses, {0, best_chance * std::sqrt(uniform(random))});
    const std::vector<int> widths = planner.widths(std::vector<std::span<const Guess>>(drafts.begin(), drafts.end()));
    DraftPlanner::Step done{.sequences = sequences};
    for (int i = 0; i < sequences; ++i) {
      int kept = 0;
      while (kept < widths[i] && uniform(random) < drafts[i][kept].chance) ++kept;
      done.rows += 1 + widths[i];
      done.tokens += 1 + kept;
    }
    const double true_ms = 100 + row_ms * done.rows;
    done.model_ms = true_ms * (step % 50 == 49 ? 5 : 0.9 + 0.2 * uniform(random));
    planner.record(done);
    tokens += done.tokens;
    milliseconds += true_ms;
  }
  return tokens / milliseconds * (100 + row_ms * sequences) / sequences;
}

TEST(DraftPlanner, SharesAStepsGuessesByTheirChances) {
  const std::vector<Guess> good(kMostGuesses, {0, 0.99F});
  const std::vector<Guess> better(kMostGuesses, {0, 0.996F});
  const std::span<const Guess> drafts[] = {good, better, {}};
  EXPECT_EQ(DraftPlanner(8).widths(drafts), (std::vector{2, 6, 0}));
}

TEST(DraftPlanner, GainsWhereRowsAreCheapAndLosesNothingWhereTheyAreDear) {
  EXPECT_GT(gain_from_guesses(1, 3, 1), 2.5);
  EXPECT_GT(gain_from_guesses(1, 3, 0.3F), 1.1);
  EXPECT_GT(gain_from_guesses(1, 200, 0.5F), 0.97);
  EXPECT_GT(gain_from_guesses(16, 30, 0.5F), 0.97);
}

}  // namespace
}  // namespace foveal
