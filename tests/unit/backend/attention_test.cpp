#include <numeric>

#include "backend/each_backend.h"
#include "base/units.h"

namespace foveal {
namespace {

/// One sequence in the second layer of a cache, with its blocks shuffled.
struct Case {
  Case(int tokens, int query_heads, int kv_heads, int head_size)
      : shape{2, kv_heads, head_size, round_up(tokens, kBlockUnit)},
        queries(Rows::random(tokens, query_heads * head_size, 1)),
        keys(Rows::random(tokens, kv_heads * head_size, 2)),
        values(Rows::random(tokens, kv_heads * head_size, 3)),
        rotation(tokens, head_size),
        gains(Rows::random(2, head_size, 4, 0.2F, 1)),
        blocks(shape.slots / kBlockUnit) {
    std::iota(blocks.begin(), blocks.end(), 0);
    std::shuffle(blocks.begin(), blocks.end(), std::mt19937(5));
    for (int token = 0; token < tokens; ++token) {
      slots.push_back(blocks[token / kBlockUnit] * kBlockUnit + token % kBlockUnit);
      for (int i = 0; i < head_size / 2; ++i) {
        const float angle = static_cast<float>(token) / static_cast<float>(1 + i * i);
        rotation.at(token, i) = std::cos(angle);
        rotation.at(token, head_size / 2 + i) = std::sin(angle);
      }
    }
  }

  /// Fills the cache and attends, `chunk` tokens at a time. Only the tokens from `first_asked` on attend.
  std::vector<float> run(Backend& backend, int chunk = 1 << 20, int first_asked = 0) {
    const int tokens = queries.tensor().rows;
    const auto cache = backend.make_kv_cache(shape);
    Rows rotated(tokens, queries.tensor().columns);
    Rows out(tokens - first_asked, queries.tensor().columns);
    for (int first = 0; first < tokens; first += chunk) {
      const int end = std::min(first + chunk, tokens);
      const auto part = [&](Rows& rows) { return rows.tensor().slice_rows(first, end - first); };
      backend.norm_rope_cache({.queries = part(queries),
                               .keys = part(keys),
                               .values = part(values),
                               .slots = std::span(slots).subspan(first, end - first),
                               .rotation = plain ? Tensor{} : part(rotation),
                               .query_gain = plain ? Tensor{} : gains.tensor().slice_rows(0, 1),
                               .key_gain = plain ? Tensor{} : gains.tensor().slice_rows(1, 1),
                               .epsilon = 1e-6F},
                              *cache, 1, part(rotated));
      const int asked = std::max(first, first_asked);
      if (asked >= end) continue;
      const SequenceRows sequence{0, end - asked, end, blocks};
      backend.attend(rotated.tensor().slice_rows(asked, end - asked), *cache, 1,
                     {.sequences = {&sequence, 1}, .causal = causal},
                     out.tensor().slice_rows(asked - first_asked, end - asked));
    }
    return out.values();
  }

  KvShape shape;
  Rows queries;
  Rows keys;
  Rows values;
  Rows rotation;
  Rows gains;
  std::vector<int> blocks;
  std::vector<int> slots;
  bool causal = true;
  bool plain = false;  ///< No norm and no RoPE.
};

class Attention : public EachBackend {
 protected:
  void expect_as_reference(Case& test, int first_asked = 0) {
    auto tested = backend();
    EXPECT_LT(relative_error(test.run(*tested, 1 << 20, first_asked), test.run(reference, 1 << 20, first_asked)),
              tolerance());
  }

  /// With bfloat16, the queries, the keys, the weights and the values are all rounded.
  static double tolerance() { return is_cuda() ? 6e-3 : 6e-4; }
};

TEST_P(Attention, TurnsOnlyTheFirstChannelsOfAHeadWhenTheRotationIsNarrower) {
  if (is_cuda()) GTEST_SKIP() << "The models that do this are refused on CUDA.";
  for (const auto& [head_size, turning] : {std::pair(256, 64), std::pair(24, 6)}) {
    Case test(19, 4, 2, head_size);
    test.rotation = Case(19, 4, 2, turning).rotation;
    expect_as_reference(test);
  }
}

TEST_P(Attention, MatchesTheReferenceUnderACausalMask) {
  for (Case test :
       {Case(1, 2, 1, 128), Case(37, 9, 3, 64), Case(21, 8, 1, 128), Case(19, 1, 1, 256), Case(33, 2, 2, 6)}) {
    SCOPED_TRACE(test.shape.head_size);
    expect_as_reference(test);
  }
  Case several_segments(530, 2, 1, 32);
  expect_as_reference(several_segments, 480);
}

TEST_P(Attention, KeepsPrefillAndDecodingApartInOneBatch) {
  Case test(192, 4, 2, 72);
  const auto run = [&](Backend& on) {
    const auto cache = on.make_kv_cache(test.shape);
    std::vector<int> slots(192);
    std::iota(slots.begin(), slots.end(), 0);
    Rows queries(192, 4 * 72);
    on.norm_rope_cache({test.queries.tensor(), test.keys.tensor(), test.values.tensor(), slots}, *cache, 0,
                       queries.tensor());
    const int blocks[] = {5, 0, 3, 1, 4, 2};
    const std::span<const int> all = blocks;
    const SequenceRows sequences[] = {
        {0, 1, 33, all.first(2)}, {1, 67, 100, all.subspan(2)}, {68, 3, 3, all.last(1)}, {71, 5, 64, all.first(3)}};
    Rows out(76, 4 * 72);
    on.attend(queries.tensor().slice_rows(0, 76), *cache, 0, {.sequences = sequences, .block_size = 32}, out.tensor());
    return out.values();
  };
  EXPECT_LT(relative_error(run(*backend()), run(reference)), tolerance());
}

TEST_P(Attention, MatchesTheReferenceInATower) {
  for (const int head_size : {64, 72}) {
    for (const int tokens : {4, 100, 292}) {
      SCOPED_TRACE(testing::Message() << tokens << " tokens, heads of " << head_size);
      Case test(tokens, 2, 2, head_size);
      test.causal = false;
      test.plain = head_size == 64;
      expect_as_reference(test, std::max(0, tokens - 103));
    }
  }
}

TEST_P(Attention, HearsManyFaintTokensBesideASink) {
  constexpr int kTokens = 2000;
  Case test(kTokens, 1, 1, 64);
  test.plain = true;
  for (int i = 0; i < 64; ++i) {
    test.keys.at(0, i) = 1.5F * test.queries.at(kTokens - 1, i);
    test.values.at(0, i) /= 1000;
  }
  expect_as_reference(test, kTokens - 1);
}

TEST_P(Attention, DoesNotOverflowWhenEveryTokenCountsTheSame) {
  Case test(512, 1, 1, 16);
  test.plain = true;
  test.keys = Rows::random(512, 16, 1, 1e-6F);
  test.values = Rows::random(512, 16, 2, 1e-6F, -3);
  expect_as_reference(test, 510);
}

TEST_P(Attention, GivesATokenTheSameBitsInPrefillAndInDecoding) {
  if (is_cuda()) GTEST_SKIP();
  Case test(540, 4, 2, 16);
  auto one_thread = backend(Precision::kFull, 1);
  auto many_threads = backend(Precision::kFull, 7);
  const std::vector<float> expected = test.run(*one_thread, 540, 490);
  for (const int chunk : {1, 2, 7, 16, 64}) EXPECT_EQ(test.run(*many_threads, chunk, 490), expected) << chunk;
}

TEST_P(Attention, PassesNanOn) {
  for (const auto rows : {&Case::queries, &Case::keys, &Case::values}) {
    Case test(20, 1, 1, 16);
    (test.*rows).at(19, 5) = NAN;
    auto tested = backend();
    EXPECT_TRUE(std::isnan(test.run(*tested, 20, 19).at(5)));
  }
}

FOVEAL_ON_EACH_BACKEND(Attention);

}  // namespace
}  // namespace foveal
