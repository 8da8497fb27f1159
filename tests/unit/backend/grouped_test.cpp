#include <numeric>

#include "backend/amx_stand_in.h"
#include "backend/each_backend.h"

namespace foveal {
namespace {

using enum GroupFormat::Steps;

const std::pair<const char*, GroupFormat> kGroupFormats[] = {
    {"Q8_0", {8, 32, kHalf, false, 128}},
    {"Q4_0", {4, 32, kHalf, false, 8}},
    {"Q4_1", {4, 32, kHalf, true}},
    {"Q5_0", {5, 32, kHalf, false, 16}},
    {"Q5_1", {5, 32, kHalf, true}},
    {"Q2_K", {2, 16, kTwoLevel, true}},
    {"Q3_K", {3, 16, kTwoLevel, false, 4}},
    {"Q4_K", {4, 32, kTwoLevel, true}},
    {"Q5_K", {5, 32, kTwoLevel, true}},
    {"Q6_K", {6, 16, kTwoLevel, false, 32}},
    {"IQ4_NL", {4, 32, kHalf, false, 0, true}},
    {"IQ4_XS", {4, 32, kTwoLevel, false, 0, true}},
    {"4 bits with zero points", {4, 128, kFloat, true}},
    {"4 bits in small groups", {4, 16, kFloat, false, 8}},
    {"8 bits with zero points", {8, 64, kFloat, true}},
};
constexpr GroupFormat kQ4K{4, 32, kTwoLevel, true};
constexpr GroupFormat kQ6K{6, 16, kTwoLevel, false, 32};
constexpr GroupFormat kGptq{4, 128, kFloat, true};

/// With a `code`, all weights have that one.
LazyTensor random_groups(const GroupLayout& layout, int rows, int columns, unsigned seed,
                         std::optional<int> code = {}) {
  std::mt19937 random(seed);
  auto stored = std::make_shared<std::vector<GroupedRow>>(rows);
  const auto any_code = [&] { return random() % (1U << layout.format.bits); };
  // Of either sign, and some are subnormal, as real steps are.
  const auto any_half = [&] { return from_float16(random() % 0x1000 | random() % 2 << 15); };
  for (GroupedRow& row : *stored) {
    row.resize(layout);
    std::ranges::generate(row.codes, [&] { return code ? *code : any_code(); });
    std::ranges::generate(row.zeros, any_code);
    std::ranges::generate(row.steps, any_half);
    std::ranges::generate(row.minimums, any_half);
    std::ranges::generate(row.step_multiples, std::ref(random));
    std::ranges::generate(row.minimum_multiples, std::ref(random));
  }
  LazyTensor tensor = HostTensor{
      .rows = rows,
      .columns = columns,
      .compute_row = [=](int row, float* out) { (*stored)[row].write_floats(layout, columns, out); },
      .read_groups = [=](int row, GroupedRow& out) { out = (*stored)[row]; },
  };
  tensor.grouping = layout;
  return tensor;
}

LazyTensor random_groups(const GroupFormat& format, int rows, int columns, unsigned seed) {
  return random_groups(GroupLayout{format, columns}, rows, columns, seed);
}

GroupLayout shuffled(const GroupFormat& format, int width, unsigned seed) {
  std::vector<int> places(width);
  std::iota(places.begin(), places.end(), 0);
  std::shuffle(places.begin(), places.end(), std::mt19937(seed));
  return {format, width, std::make_shared<const std::vector<int>>(places)};
}

/// Each row has one input in each run, at a place of its own. Bytes hold those well, so any error is the weights'.
Rows exact_inputs(int rows, int columns) {
  Rows x(rows, columns);
  for (int row = 0; row < rows; ++row) {
    for (int i = 0; i < columns; ++i) x.at(row, i) = (i + i / 32) % 32 != row ? 0 : (i % 3 == 0 ? -1 : 1);
  }
  return x;
}

std::vector<float> grouped_product(Backend& backend, Tensor x, const Matrix& matrix, bool gated = false) {
  Rows out(x.rows, matrix.outputs);
  gated ? backend.gated_matmul(x, matrix, out.tensor()) : backend.matmul(x, matrix, Activation::kNone, out.tensor());
  return out.values();
}

class Grouped : public EachBackend {
 protected:
  void SetUp() override {
    if (is_cuda()) GTEST_SKIP() << "CUDA rounds such weights to its own int8";
  }

  double error_of(Rows& x, const MatrixSource& source, Precision precision = Precision::kAuto) {
    auto tested = backend(precision);
    return relative_error(grouped_product(*tested, x.tensor(), *tested->pack(source), source.gated),
                          grouped_product(reference, x.tensor(), *reference.pack(source), source.gated));
  }

  /// Without VNNI, a step of the inputs may be too large by 1/2048. Rounding the weights to bytes would err by 0.6%.
  static constexpr double kExact = 1e-3;
  /// Rounding normal inputs to bytes, in runs of 32, errs by 0.54%, or without VNNI by up to 0.75%.
  static constexpr double kRounded = 9e-3;
};

TEST_P(Grouped, KeepsEachFormatsValues) {
  for (const auto& [name, format] : kGroupFormats) {
    for (const auto& [rows, inputs, outputs] : {std::tuple{1, 608, 70}, {32, 288, 19}}) {
      Rows x = exact_inputs(rows, inputs);
      const MatrixSource source{.parts = {random_groups(format, outputs, inputs, 2)},
                                .bias = Rows::random(1, outputs, 3).values()};
      EXPECT_LT(error_of(x, source), kExact) << name << " with " << rows << " rows";
    }
  }
}

TEST_P(Grouped, TakesTheBytesThatItsFormatSays) {
  for (const auto& [name, format] : kGroupFormats) {
    LazyTensor large(1024, 4096, {});
    large.grouping = {format, 4096};
    const double per_weight = backend(Precision::kAuto)->reserve({.parts = {large}})->packed().size() / (1024.0 * 4096);
    EXPECT_NEAR(per_weight, bytes_per_weight(Device::kCpu, Precision::kAuto, WeightRole::kDecoder, format), 0.005)
        << name;
  }
}

TEST_P(Grouped, DoesNotOverflowAtTheExtremes) {
  Rows x(2, 256);
  std::fill_n(&x.at(0, 0), 256, 1.0F);
  std::fill_n(&x.at(1, 0), 256, -1.0F);
  for (const auto& [name, format] : kGroupFormats) {
    for (const int code : {0, (1 << format.bits) - 1}) {
      EXPECT_LT(error_of(x, {.parts = {random_groups({format, 256}, 8, 256, 2, code)}}), 0.02) << name << " " << code;
    }
  }
}

TEST_P(Grouped, StacksPartsOfDifferentFormats) {
  Rows x = exact_inputs(3, 256);
  MatrixSource source{
      .parts = {random_groups(kQ4K, 20, 256, 2), random_groups(kQ4K, 9, 256, 3), random_groups(kQ6K, 11, 256, 4)},
      .bias = Rows::random(1, 40, 5, 100).values()};
  EXPECT_LT(error_of(x, source), kExact);
  source.parts[1] = Rows::random(9, 256, 6).host();
  EXPECT_LT(error_of(x, source), 1.5e-2);
}

TEST_P(Grouped, GatesOneHalfWithTheOtherOfAnyFormat) {
  Rows x = Rows::random(7, 256, 1);
  MatrixSource source{.parts = {random_groups(kQ4K, 40, 256, 2), random_groups(kQ4K, 40, 256, 3)}, .gated = true};
  EXPECT_LT(error_of(x, source), std::sqrt(2) * kRounded);
  source.parts[1] = random_groups(kQ6K, 40, 256, 3);
  EXPECT_LT(error_of(x, source), std::sqrt(2) * 1.5e-2);
}

TEST_P(Grouped, FollowsTheOrderOfActivationsAlsoInASlice) {
  const GroupLayout whole = shuffled(kGptq, 384, 1);
  Rows x = Rows::random(3, 384, 1);
  EXPECT_LT(
      error_of(x, {.parts = {random_groups(whole, 30, 384, 2), random_groups(shuffled(kGptq, 384, 2), 30, 384, 3)}}),
      kRounded);
  Rows part = Rows::random(3, 192, 1);
  for (const GroupLayout& layout : {whole, GroupLayout{kQ4K, 512}}) {
    EXPECT_LT(error_of(part, {.parts = {random_groups(layout.slice(192, 192).first, 30, 192, 2)}}), kRounded);
  }
}

TEST_P(Grouped, GivesEachExpertItsOwnOrder) {
  MatrixSource gate_and_up{.gated = true, .experts = 3};
  MatrixSource down{.experts = 3};
  for (unsigned expert = 0; expert < 3; ++expert) {
    const GroupLayout layout = expert == 0 ? GroupLayout{kGptq, 256} : shuffled(kGptq, 256, expert);
    for (const unsigned seed : {10, 20}) gate_and_up.parts.push_back(random_groups(layout, 32, 256, seed + expert));
    down.parts.push_back(random_groups(GroupFormat{4, 32, kHalf, false, 8}, 256, 32, expert));
  }
  Rows x = Rows::random(5, 256, 1, 100);
  Rows logits = Rows::random(5, 3, 2);
  const auto mix = [&](Backend& on) {
    Rows experts(5, 2);
    Rows weights(5, 2);
    Rows out(5, 256);
    const Routing routing{experts.tensor(), weights.tensor()};
    on.route(logits.tensor(), true, routing);
    on.mix_experts(x.tensor(), routing, *on.pack(gate_and_up), *on.pack(down), out.tensor());
    return out.values();
  };
  EXPECT_LT(relative_error(mix(*backend(Precision::kAuto)), mix(reference)), std::sqrt(3) * kRounded);
}

TEST_P(Grouped, IsRoundedAgainOnlyWhenAPrecisionIsNamed) {
  Rows x = exact_inputs(2, 256);
  const MatrixSource source{.parts = {random_groups(kQ4K, 64, 256, 2)}};
  EXPECT_LT(error_of(x, source, Precision::kFull), 3e-4);
  EXPECT_GT(error_of(x, source, Precision::kInt4), 0.05);
}

TEST_P(Grouped, GivesARowTheSameBitsInAnyCompany) {
  // In the second shape, the threads share a panel.
  for (const auto& [inputs, outputs, threads] : {std::tuple{320, 130, 1}, {8448, 8, 7}}) {
    Rows x = Rows::random(9, inputs, 1);
    for (const GroupFormat& format : {kQ4K, kQ6K, GroupFormat{8, 32, kHalf, false, 128}}) {
      auto tested = backend(Precision::kAuto, threads);
      const auto matrix = tested->pack({.parts = {random_groups(format, outputs, inputs, 2)}});
      std::vector<float> apart;
      for (const auto& [first, rows] : {std::pair{0, 1}, {1, 2}, {3, 6}}) {
        const std::vector<float> some = grouped_product(*tested, x.tensor().slice_rows(first, rows), *matrix);
        apart.insert(apart.end(), some.begin(), some.end());
      }
      EXPECT_EQ(apart, grouped_product(*tested, x.tensor(), *matrix)) << format.bits << " bits, " << inputs;
    }
  }
}

TEST_P(Grouped, PassesNanOnAndGivesZeroForZero) {
  Rows x = Rows::random(2, 256, 1);
  x.at(0, 77) = NAN;
  std::fill_n(&x.at(1, 0), 256, 0.0F);
  for (const auto& [name, format] : kGroupFormats) {
    auto tested = backend(Precision::kAuto);
    const std::vector<float> out =
        grouped_product(*tested, x.tensor(), *tested->pack({.parts = {random_groups(format, 1, 256, 2)}}));
    EXPECT_TRUE(std::isnan(out[0])) << name;
    EXPECT_EQ(out[1], 0) << name;
  }
}

FOVEAL_ON_EACH_BACKEND(Grouped);
INSTANTIATE_TEST_SUITE_P(Looped, Grouped, testing::Values(Subject{cpu::amx_stand_in()}), name_of_subject);

}  // namespace
}  // namespace foveal
