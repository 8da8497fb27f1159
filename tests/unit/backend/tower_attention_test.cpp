#include <numeric>

#include "backend/amx_stand_in.h"
#include "backend/each_backend.h"
#include "base/units.h"

namespace foveal {
namespace {

struct Picture {
  Picture(int patches, int heads, int head_size)
      : shape{1, heads, head_size, round_up(patches, kBlockUnit)},
        queries(Rows::random(patches, heads * head_size, 1)),
        keys(Rows::random(patches, heads * head_size, 2)),
        values(Rows::random(patches, heads * head_size, 3)) {}

  /// Writes `slice` rows at a time. Then the first `asking` rows attend, `together` at a time.
  std::vector<float> attend(Backend& backend, int asking = 20, int together = 20, int slice = 1024) {
    const int patches = queries.tensor().rows;
    const auto cache = backend.make_tower_cache(shape);
    std::vector<int> numbers(patches);
    std::iota(numbers.begin(), numbers.end(), 0);
    Rows written(patches, queries.tensor().columns);
    for (int first = 0; first < patches; first += slice) {
      const int rows = std::min(slice, patches - first);
      const auto part = [&](Rows& all) { return all.tensor().slice_rows(first, rows); };
      backend.norm_rope_cache({part(queries), part(keys), part(values), std::span(numbers).subspan(first, rows)},
                              *cache, 0, part(written));
    }
    Rows out(std::min(asking, patches), queries.tensor().columns);
    for (int first = 0; first < out.tensor().rows; first += together) {
      const SequenceRows sequence{0, std::min(together, out.tensor().rows - first), patches, numbers};
      backend.attend(written.tensor().slice_rows(first, sequence.rows), *cache, 0,
                     {.sequences = {&sequence, 1}, .causal = false}, out.tensor().slice_rows(first, sequence.rows));
    }
    return out.values();
  }

  KvShape shape;
  Rows queries;
  Rows keys;
  Rows values;
};

class TowerAttention : public EachBackend {
 protected:
  /// Bytes err by up to 1% in each of queries, keys and values, and by 2% in the weights, most of which are small.
  void expect_as_reference(Picture& picture) {
    EXPECT_LT(relative_error(picture.attend(*backend(Precision::kInt8)), picture.attend(reference)), 0.03);
  }
};

TEST_P(TowerAttention, MatchesTheReferenceAtRaggedSizes) {
  for (Picture picture : {Picture(1, 1, 64), Picture(4, 2, 72), Picture(100, 2, 64), Picture(292, 2, 72),
                          Picture(513, 1, 6), Picture(70, 1, 256)}) {
    SCOPED_TRACE(testing::Message() << picture.shape.slots << " slots, heads of " << picture.shape.head_size);
    expect_as_reference(picture);
  }
}

TEST_P(TowerAttention, IsNotRoundedToBytesAtFullPrecision) {
  Picture picture(100, 1, 64);
  EXPECT_LT(relative_error(picture.attend(*backend()), picture.attend(reference)), is_cuda() ? 6e-3 : 6e-4);
}

TEST_P(TowerAttention, IsUnharmedByAChannelThatIsLargeInEveryKey) {
  if (is_cuda()) GTEST_SKIP() << "It rounds keys to bfloat16 as they are.";
  Picture picture(300, 1, 64);
  for (int patch = 0; patch < 300; ++patch) picture.keys.at(patch, 7) += 200;
  expect_as_reference(picture);
}

TEST_P(TowerAttention, DoesNotOverflowWhenQueriesLieAlongKeysAndAllWeightsAreLarge) {
  Picture picture(256, 1, 64);
  for (int patch = 0; patch < 256; ++patch) {
    const float sign = patch < 128 ? 1 : -1;
    for (int i = 0; i < 64; ++i)
      picture.queries.at(patch, i) = picture.keys.at(patch, i) = picture.values.at(patch, i) = sign;
  }
  expect_as_reference(picture);
}

TEST_P(TowerAttention, GivesTheMeanValueToAQueryOfZeros) {
  Picture picture(70, 1, 16);
  for (int patch = 0; patch < 70; ++patch) std::fill_n(&picture.queries.at(patch, 0), 16, 0.0F);
  expect_as_reference(picture);
}

TEST_P(TowerAttention, TakesABlankPictureWhosePatchesAreAllTheSame) {
  Picture picture(300, 1, 64);
  for (int patch = 1; patch < 300; ++patch) {
    for (Rows* rows : {&picture.keys, &picture.values}) std::copy_n(&rows->at(0, 0), 64, &rows->at(patch, 0));
  }
  expect_as_reference(picture);
}

TEST_P(TowerAttention, GivesTheSameBitsUnderAnyThreadsAndSlices) {
  if (is_cuda()) GTEST_SKIP();
  Picture picture(530, 2, 16);
  EXPECT_EQ(picture.attend(*backend(Precision::kInt8, 7), 45, 7, kTowerRowUnit),
            picture.attend(*backend(Precision::kInt8, 1), 45, 45));
}

TEST_P(TowerAttention, PassesNanOn) {
  for (const auto rows : {&Picture::queries, &Picture::keys, &Picture::values}) {
    Picture picture(20, 1, 16);
    (picture.*rows).at(0, 5) = NAN;
    EXPECT_TRUE(std::isnan(picture.attend(*backend(Precision::kInt8)).at(5)));
  }
}

FOVEAL_ON_EACH_BACKEND(TowerAttention);
INSTANTIATE_TEST_SUITE_P(Looped, TowerAttention, testing::Values(Subject{cpu::amx_stand_in()}), name_of_subject);

}  // namespace
}  // namespace foveal
