#include <bit>
#include <tuple>

#include "backend/amx_stand_in.h"
#include "backend/each_backend.h"

namespace foveal {
namespace {

struct Format {
  Precision precision;
  WeightRole role;
  double tolerance;
};
/// Rounding normal values in steps of 1/127 of a group's largest errs by 0.65% in each operand. The best fixed grids
/// of 32 and 16 levels err by 5.0% and 9.7% (Max, 1960). Small products stray from these means by a fifth.
constexpr Format kFormats[] = {{Precision::kFull, WeightRole::kDecoder, 3e-4},
                               {Precision::kInt8, WeightRole::kDecoder, 1.5e-2},
                               {Precision::kInt4, WeightRole::kSensitive, 1.2 * 0.050},
                               {Precision::kInt4, WeightRole::kDecoder, 1.2 * 0.097}};

std::vector<float> product(Backend& backend, Rows& x, const MatrixSource& source,
                           Activation activation = Activation::kNone) {
  Rows out(x.tensor().rows, source.outputs());
  const auto matrix = backend.pack(source);
  if (source.gated) {
    backend.gated_matmul(x.tensor(), *matrix, out.tensor());
  } else {
    backend.matmul(x.tensor(), *matrix, activation, out.tensor());
  }
  return out.values();
}

HostTensor random_weights(int outputs, int inputs, unsigned seed) {
  return Rows::random(outputs, inputs, seed, 1 / std::sqrt(static_cast<float>(inputs))).host();
}

class Matmul : public EachBackend {
 protected:
  void expect_as_reference(Rows& x, MatrixSource source, Activation activation = Activation::kNone, double slack = 1) {
    const std::vector<float> expected = product(reference, x, source, activation);
    for (const auto& [precision, role, tolerance] : kFormats) {
      source.role = role;
      auto tested = backend(precision);
      EXPECT_LT(relative_error(product(*tested, x, source, activation), expected),
                slack * std::max(tolerance, is_cuda() ? 3e-3 : 0))
          << name_of(precision) << ", role " << static_cast<int>(role);
    }
  }
};

TEST_P(Matmul, MatchesTheReferenceAtRaggedShapes) {
  for (const auto& [rows, inputs, outputs] : {std::tuple{1, 64, 200},
                                              {2, 1152, 70},
                                              {5, 100, 64},
                                              {7, 576, 130},
                                              {13, 330, 33},
                                              {31, 192, 65},
                                              {45, 100, 40},
                                              {403, 72, 17}}) {
    SCOPED_TRACE(testing::Message() << rows << " x " << inputs << " x " << outputs);
    Rows x = Rows::random(rows, inputs, 1);
    expect_as_reference(x, {.parts = {random_weights(outputs, inputs, 2)}});
  }
}

TEST_P(Matmul, AddsABiasToTheGateAndToTheUp) {
  for (const int rows : {1, 19}) {
    Rows x = Rows::random(rows, 128, 1);
    expect_as_reference(x,
                        {.parts = {random_weights(40, 128, 2), random_weights(40, 128, 3)},
                         .bias = Rows::random(1, 80, 4).values(),
                         .gated = true},
                        Activation::kNone, std::sqrt(2));
  }
}

TEST_P(Matmul, StacksPartsAndAddsTheBias) {
  Rows x = Rows::random(9, 128, 1);
  expect_as_reference(
      x, {.parts = {random_weights(40, 128, 2), random_weights(35, 128, 3)}, .bias = Rows::random(1, 75, 4).values()});
}

TEST_P(Matmul, GatesOneHalfWithTheOther) {
  Rows x = Rows::random(8, 192, 1);
  // The errors of both halves meet in the product.
  expect_as_reference(x, {.parts = {random_weights(75, 192, 2), random_weights(75, 192, 3)}, .gated = true},
                      Activation::kNone, std::sqrt(2));
}

TEST_P(Matmul, HasEachActivationToFloatPrecision) {
  MatrixSource source{.parts = {HostTensor::from_floats(std::vector<float>(203), 203)}, .bias = {-1e4, 1e4}};
  for (int i = -100; i <= 100; ++i) source.bias.push_back(static_cast<float>(i) / 12);
  Rows x = Rows::random(1, 1, 1);
  auto tested = backend();
  for (const Activation activation : {Activation::kGeluTanh, Activation::kGeluErf, Activation::kSilu}) {
    const std::vector<float> expected = product(reference, x, source, activation);
    const std::vector<float> found = product(*tested, x, source, activation);
    for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(found[i], expected[i], 3e-6) << source.bias[i];
  }
}

TEST_P(Matmul, IsUnharmedByHugeChannelsWithTinyWeights) {
  Rows x = Rows::random(6, 512, 1);
  Rows weights = Rows::random(96, 512, 2);
  for (const int channel : {3, 200, 201}) {
    for (int row = 0; row < 6; ++row) x.at(row, channel) *= 1e4F;
    for (int row = 0; row < 96; ++row) weights.at(row, channel) /= 1e4F;
  }
  expect_as_reference(x, {.parts = {weights.host()}});
}

TEST_P(Matmul, DoesNotOverflowWhenInputsLieAlongTheWeights) {
  Rows x = Rows::random(40, 1024, 1);
  expect_as_reference(x, {.parts = {x.host()}});
  Rows ones = Rows::random(7, 1024, 1, 1e-6F, 1);
  expect_as_reference(ones, {.parts = {ones.host()}});
}

TEST_P(Matmul, DoesNotOverflowWhenAGroupIsRotatedIntoAFewLargeValues) {
  // Rows that repeat, or that have one value, are what a rotation turns into spikes, or into values of one size.
  for (const int period : {1, 2, 4, 8, 32, 128}) {
    SCOPED_TRACE(period);
    Rows x = Rows::random(3, 256, 1, 1e-3F);
    for (int row = 0; row < 3; ++row) {
      for (int i = 0; i < 256; i += period) x.at(row, i) = row == 1 ? -1 : 1;
    }
    const MatrixSource source{.parts = {x.host()}};
    EXPECT_LT(relative_error(product(*backend(Precision::kInt8), x, source), product(reference, x, source)), 1.5e-2);
  }
}

TEST_P(Matmul, KeepsPublishedWeightsNearlyExactAtFull) {
  Rows x(256, 256);
  Rows weights = Rows::random(64, 256, 2);
  for (int i = 0; i < 256; ++i) {
    for (int row = 0; row < 256; ++row) x.at(row, i) = row == i ? 1 : 0;
    for (int row = 0; row < 64; ++row)
      weights.at(row, i) = std::bit_cast<float>(std::bit_cast<int>(weights.at(row, i)) & ~0xFFFF);
  }
  const MatrixSource source{.parts = {weights.host()}};
  auto tested = backend();
  // Rounding every weight would err by 1e-4.
  EXPECT_LT(relative_error(product(*tested, x, source), product(reference, x, source)), 5e-5);
}

TEST_P(Matmul, KeepsTheEndsOfTowersAtSixteenBitsAboveInt4) {
  Rows x = Rows::random(9, 320, 1);
  const MatrixSource source{.parts = {random_weights(64, 320, 2)}, .role = WeightRole::kTower};
  for (const Precision precision : {Precision::kFull, Precision::kInt8}) {
    // Rounding to bfloat16 errs by 0.17% in each operand.
    const bool is_bfloat16 = is_cuda() || (GetParam().name() == "i8mm" && precision != Precision::kFull);
    auto tested = backend(precision);
    EXPECT_LT(relative_error(product(*tested, x, source), product(reference, x, source)), is_bfloat16 ? 3e-3 : 3e-4);
  }
}

TEST_P(Matmul, SearchesForStepsThatBeatAFixedGrid) {
  Rows x = Rows::random(17, 256, 1);
  MatrixSource source{.parts = {random_weights(256, 256, 2)}};
  const std::vector<float> expected = product(reference, x, source);
  auto tested = backend(Precision::kInt4);
  EXPECT_LT(relative_error(product(*tested, x, source), expected), 0.097);
  source.role = WeightRole::kHead;
  EXPECT_LT(relative_error(product(*tested, x, source), expected), 0.050);
}

TEST_P(Matmul, GivesARowTheSameBitsInAnyCompany) {
  if (is_cuda()) GTEST_SKIP();
  constexpr int kRows = 17 * 18 / 2;
  constexpr int kOutputs = 70;
  Rows x = Rows::random(kRows, 704, 1);
  for (const Format& format : kFormats) {
    const MatrixSource source{.parts = {random_weights(kOutputs, 704, 2)}, .role = format.role};
    auto many_threads = backend(format.precision, 7);
    auto tested = backend(format.precision, 1);
    const auto matrix = tested->pack(source);
    Rows out(kRows, kOutputs);
    for (int first = 0, rows = 1; first < kRows; first += rows, rows = std::min(rows + 1, kRows - first)) {
      tested->matmul(x.tensor().slice_rows(first, rows), *matrix, Activation::kNone,
                     out.tensor().slice_rows(first, rows));
    }
    EXPECT_EQ(out.values(), product(*many_threads, x, source));
  }
}

TEST_P(Matmul, GivesOneRowThoseBitsFromManyPanelsSideBySide) {
  if (is_cuda()) GTEST_SKIP();
  Rows one = Rows::random(1, 192, 1);
  Rows two(2, 192);
  for (const int row : {0, 1}) std::ranges::copy(one.values(), two.tensor().row(row));
  for (const Format& format : kFormats) {
    const MatrixSource source{.parts = {random_weights(1100, 192, 2)}, .role = format.role};
    auto tested = backend(format.precision, 1);
    std::vector<float> expected = product(*tested, two, source);
    expected.resize(1100);
    EXPECT_EQ(product(*tested, one, source), expected);
  }
}

TEST_P(Matmul, GivesOneRowThoseBitsWhenThreadsShareAPanel) {
  if (is_cuda()) GTEST_SKIP();
  constexpr int kInputs = 8230;
  Rows x = Rows::random(1, kInputs, 1);
  for (const Format& format : kFormats) {
    const MatrixSource source{
        .parts = {random_weights(20, kInputs, 2)}, .bias = Rows::random(1, 20, 3).values(), .role = format.role};
    EXPECT_EQ(product(*backend(format.precision, 7), x, source), product(*backend(format.precision, 1), x, source));
  }
}

TEST_P(Matmul, PassesNanOnAndGivesZeroForZero) {
  Rows x = Rows::random(2, 128, 1);
  x.at(0, 77) = NAN;
  std::fill_n(&x.at(1, 0), 128, 0.0F);
  for (const Format& format : kFormats) {
    auto tested = backend(format.precision);
    const std::vector<float> out = product(*tested, x, {.parts = {random_weights(1, 128, 2)}, .role = format.role});
    EXPECT_TRUE(std::isnan(out[0]));
    EXPECT_EQ(out[1], 0);
  }
}

TEST_P(Matmul, PassesOnANanAmongTheWeights) {
  Rows x = Rows::random(1, 128, 1);
  Rows weights = Rows::random(1, 128, 2);
  weights.at(0, 5) = NAN;
  for (const Format& format : kFormats) {
    auto tested = backend(format.precision);
    EXPECT_TRUE(std::isnan(product(*tested, x, {.parts = {weights.host()}, .role = format.role})[0]));
  }
}

FOVEAL_ON_EACH_BACKEND(Matmul);
INSTANTIATE_TEST_SUITE_P(Looped, Matmul, testing::Values(Subject{cpu::amx_stand_in()}), name_of_subject);

}  // namespace
}  // namespace foveal
