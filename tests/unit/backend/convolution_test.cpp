#include "backend/each_backend.h"

namespace foveal {
namespace {

class Convolution : public EachBackend {
 protected:
  void SetUp() override {
    if (is_cuda()) GTEST_SKIP() << "Speech is refused on CUDA.";
  }
};

struct ConvolutionCase {
  int rows, channels, outputs, taps, dilation;

  /// Convolves `piece` rows at a time.
  std::vector<float> run(Backend& backend, int piece) const {
    const int reach = (taps - 1) * dilation;
    Rows x = Rows::random(rows + reach, channels, 1);
    const auto matrix = backend.pack({.parts = {Rows::random(outputs, taps * channels, 2).host()},
                                      .bias = Rows::random(1, outputs, 3).values(),
                                      .role = WeightRole::kVocoder});
    Rows out(rows, outputs);
    for (int first = 0; first < rows; first += piece) {
      const int count = std::min(piece, rows - first);
      backend.convolve(x.tensor().slice_rows(first, count + reach), *matrix, dilation,
                       out.tensor().slice_rows(first, count));
    }
    return out.values();
  }
};

TEST_P(Convolution, MatchesTheReferenceIn16BitsAtEveryPrecision) {
  for (const ConvolutionCase test :
       {ConvolutionCase{1, 24, 5, 7, 9}, {50, 12, 1, 7, 1}, {31, 70, 66, 7, 3}, {9, 33, 40, 1, 1}}) {
    for (const Precision precision : {Precision::kFull, Precision::kInt4}) {
      EXPECT_LT(relative_error(test.run(*backend(precision), test.rows), test.run(reference, test.rows)), 3e-4)
          << test.rows;
    }
  }
}

TEST_P(Convolution, GivesTheSameBitsInAnyPiecesAndOnAnyThreads) {
  const ConvolutionCase test{900, 80, 3, 7, 9};  // One thread takes these rows in several slices.
  const std::vector<float> whole = test.run(*backend(Precision::kInt8, 1), test.rows);
  for (const int piece : {1, 11, 900}) EXPECT_EQ(test.run(*backend(Precision::kInt8, 3), piece), whole) << piece;
}

TEST_P(Convolution, OfEachChannelMatchesTheReference) {
  for (const int channels : {3, 64, 75}) {
    const auto run = [&](Backend& on) {
      Rows out(9, channels);
      on.convolve_depthwise(Rows::random(15, channels, 1).tensor(), Rows::random(7, channels, 2).tensor(),
                            Rows::random(1, channels, 3).tensor(), out.tensor());
      return out.values();
    };
    EXPECT_LT(relative_error(run(*backend()), run(reference)), 1e-6) << channels;
  }
}

TEST_P(Convolution, SnakeKeepsItsPhaseOverManyPeriods) {
  for (const float frequency : {0.01F, 1.0F, 3000.0F}) {
    const auto run = [&](Backend& on) {
      Rows out(20, 75);
      on.snake(Rows::random(20, 75, 1).tensor(), Rows::random(1, 75, 2, frequency).tensor(),
               Rows::random(1, 75, 3, 100).tensor(), out.tensor());
      return out.values();
    };
    EXPECT_LT(relative_error(run(*backend()), run(reference)), 1e-6) << frequency;
  }
}

FOVEAL_ON_EACH_BACKEND(Convolution);

}  // namespace
}  // namespace foveal
