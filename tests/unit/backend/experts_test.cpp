#include <gmock/gmock.h>

#include "backend/each_backend.h"

namespace foveal {
namespace {

using testing::ElementsAre;
using testing::FloatNear;

constexpr int kExperts = 5;
constexpr int kChosen = 2;

/// Experts, and tokens with their routing. Most tokens choose expert 0, and none expert 3.
struct Mixture {
  Mixture(int tokens, int width, int expert_width)
      : x(Rows::random(tokens, width, 1)), experts(tokens, kChosen), weights(tokens, kChosen) {
    for (unsigned seed = 10; seed < 10 + 3 * kExperts; seed += 3) {
      for (const unsigned part : {0, 1})
        gate_and_up.parts.push_back(Rows::random(expert_width, width, seed + part, 0.1F).host());
      down.parts.push_back(Rows::random(width, expert_width, seed + 2, 0.1F).host());
    }
    Rows logits = Rows::random(tokens, kExperts, 2);
    for (int token = 0; token < tokens; ++token) {
      logits.at(token, 0) += 2;
      logits.at(token, 3) = -99;
    }
    ReferenceBackend(1).route(logits.tensor(), true, {experts.tensor(), weights.tensor()});
  }

  /// Mixes `step` tokens at a time.
  std::vector<float> on(Backend& backend, int step) {
    Rows out(x.tensor().rows, x.tensor().columns);
    const auto first = backend.pack(gate_and_up);
    const auto second = backend.pack(down);
    for (int token = 0; token < x.tensor().rows; token += step) {
      const auto part = [&](Rows& all) {
        return all.tensor().slice_rows(token, std::min(step, x.tensor().rows - token));
      };
      backend.mix_experts(part(x), {part(experts), part(weights)}, *first, *second, part(out));
    }
    return out.values();
  }

  Rows x;
  Rows experts;
  Rows weights;
  MatrixSource gate_and_up{.gated = true, .experts = kExperts};
  MatrixSource down{.experts = kExperts};
};

class MixExperts : public EachBackend {};

// Three products in a row, of which two multiply each other, err about twice as much as one.
TEST_P(MixExperts, MatchesTheReference) {
  Mixture mixture(47, 136, 70);
  const std::vector<float> expected = mixture.on(reference, 47);
  for (const auto& [precision, tolerance] :
       {std::pair{Precision::kFull, is_cuda() ? 6e-3 : 6e-4}, {Precision::kInt8, 3e-2}, {Precision::kInt4, 0.23}}) {
    for (const int step : {2, 23, 47}) {
      EXPECT_LT(relative_error(mixture.on(*backend(precision), step), expected), tolerance) << name_of(precision);
    }
  }
}

TEST_P(MixExperts, ATokenGetsTheSameBitsInAnyCompany) {
  if (is_cuda()) GTEST_SKIP();
  Mixture mixture(450, 64, 40);
  for (const Precision precision : {Precision::kFull, Precision::kInt4}) {
    auto alone = backend(precision, 1);
    auto together = backend(precision, 3);
    EXPECT_TRUE(mixture.on(*alone, 1) == mixture.on(*together, 450)) << name_of(precision);
  }
}

FOVEAL_ON_EACH_BACKEND(MixExperts);

using Route = EachBackend;

TEST_P(Route, KeepsTheTopOfTheSoftmax) {
  std::vector<float> logits = {std::log(1.0F), std::log(4.0F), std::log(2.0F), std::log(9.0F), std::log(4.0F)};
  Rows experts(1, 2);
  Rows weights(1, 2);
  for (const auto& [rescale, total] : {std::pair{false, 20.0F}, {true, 13.0F}}) {
    backend()->route(Tensor::dense(logits.data(), 1, 5), rescale, {experts.tensor(), weights.tensor()});
    EXPECT_THAT(experts.values(), ElementsAre(3, 1));
    EXPECT_THAT(weights.values(), ElementsAre(FloatNear(9 / total, 1e-6F), FloatNear(4 / total, 1e-6F)));
  }
}

TEST_P(Route, ChoosesRealExpertsFromLogitsThatAreNoNumbers) {
  Rows logits(1, 4);
  Rows experts(1, 2);
  Rows weights(1, 2);
  backend()->route(logits.tensor(), true, {experts.tensor(), weights.tensor()});
  EXPECT_THAT(experts.values(), ElementsAre(0, 1));
  EXPECT_TRUE(std::isnan(weights.at(0, 0)));
}

TEST_P(Route, MatchesTheReferenceAmongManyExperts) {
  const auto run = [](Backend& on) {
    Rows logits = Rows::random(7, 131, 1);
    Rows experts(7, 40);
    Rows weights(7, 40);
    on.route(logits.tensor(), true, {experts.tensor(), weights.tensor()});
    return std::pair(experts.values(), weights.values());
  };
  const auto [experts, weights] = run(*backend());
  EXPECT_EQ(experts, run(reference).first);
  EXPECT_LT(relative_error(weights, run(reference).second), 1e-6);
}

FOVEAL_ON_EACH_BACKEND(Route);

}  // namespace
}  // namespace foveal
