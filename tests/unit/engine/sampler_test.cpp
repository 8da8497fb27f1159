#include "engine/sampling/sampler.h"

#include <gmock/gmock.h>

#include <cmath>

#include "foveal/error.h"

namespace foveal {
namespace {

std::vector<float> logits() { return {std::log(1.0F), std::log(4.0F), std::log(2.0F), std::log(3.0F)}; }

void expect_shares(const Sampling& sampling, const std::vector<double>& expected) {
  constexpr int kDraws = 20000;
  Sampler sampler(SamplingParams(sampling), 1, {});
  std::vector<double> shares(4);
  for (int draw = 0; draw < kDraws; ++draw) {
    std::vector<float> row = logits();
    shares.at(sampler.next(row)) += 1.0 / kDraws;
  }
  EXPECT_THAT(shares, testing::Pointwise(testing::DoubleNear(0.012), expected));
}

TEST(Sampler, DrawsFromWhatTheFiltersLeave) {
  expect_shares({}, {0.1, 0.4, 0.2, 0.3});
  expect_shares({.temperature = 0}, {0, 1, 0, 0});
  expect_shares({.temperature = 0.5F}, {1 / 30.0, 16 / 30.0, 4 / 30.0, 9 / 30.0});
  expect_shares({.top_k = -1}, {0.1, 0.4, 0.2, 0.3});
  expect_shares({.top_k = 2}, {0, 4 / 7.0, 0, 3 / 7.0});
  expect_shares({.top_p = 0.75F}, {0, 4 / 9.0, 2 / 9.0, 3 / 9.0});
  expect_shares({.top_p = 0.75F, .top_k = 3}, {0, 4 / 7.0, 0, 3 / 7.0});
  expect_shares({.min_p = 0.6F}, {0, 4 / 7.0, 0, 3 / 7.0});
}

TEST(Sampler, CountsThePromptOnlyForTheRepetitionPenalty) {
  const auto first_token = [](const Sampling& sampling) {
    std::vector<float> row = logits();
    return Sampler(SamplingParams(sampling), 1, std::vector{1}).next(row);
  };
  EXPECT_EQ(first_token({.temperature = 0, .repetition_penalty = 2}), 3);
  EXPECT_EQ(first_token({.temperature = 0, .presence_penalty = 2, .repetition_penalty = 1.01F}), 1);
}

TEST(Sampler, ListsLogProbabilitiesBestFirst) {
  const std::vector<ScoredToken> best = likeliest(logits(), 2);
  ASSERT_EQ(best.size(), 2);
  EXPECT_EQ(best[1].id, 3);
  EXPECT_NEAR(best[1].score - log_total_of(logits()), std::log(0.3), 1e-6);
  EXPECT_EQ(likeliest(logits(), 9).size(), 4);
}

TEST(Sampler, RefusesLogitsThatAreNoNumbers) {
  for (const float bad : {NAN, INFINITY, -INFINITY}) EXPECT_THROW(check_finite(std::vector{1.0F, bad}), Error);
}

}  // namespace
}  // namespace foveal
