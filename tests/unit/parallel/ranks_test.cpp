#include <gmock/gmock.h>

#include <future>

#include "parallel/shard.h"
#include "parallel/threads.h"

namespace foveal {
namespace {

TEST(Shard, EveryHeadHasOneRankAndItsOwnKvHead) {
  for (const auto& [heads, kv_heads] : {std::pair{9, 3}, {32, 4}, {40, 8}, {5, 5}}) {
    for (int ranks = 1; ranks <= heads; ++ranks) {
      int next = 0;
      for (int rank = 0; rank < ranks; ++rank) {
        const auto [queries, kv] = Shard{rank, ranks}.of_heads(heads, kv_heads);
        ASSERT_EQ(queries.first, next);
        ASSERT_GT(queries.count, 0);
        for (int i = 0; i < queries.count; ++i, ++next) {
          ASSERT_EQ(kv.first + i / (queries.count / kv.count), next / (heads / kv_heads));
        }
      }
      ASSERT_EQ(next, heads);
    }
  }
}

TEST(ThreadRanks, SumInTheOrderOfTheRanks) {
  const auto ranks = make_thread_ranks(3);
  const auto reduce = [&](int rank, float value) {
    return std::async(std::launch::async, [&, rank, value] {
      std::vector<float> values(100, value);
      ranks[rank]->all_reduce(Tensor::dense(values.data(), 2, 50));
      return values;
    });
  };
  // In any other order the 1 would be lost.
  std::future<std::vector<float>> sums[] = {reduce(0, 1e30F), reduce(1, -1e30F), reduce(2, 1)};
  for (auto& sum : sums) EXPECT_THAT(sum.get(), testing::Each(1));
}

TEST(ThreadRanks, NoneWaitsForOneThatHasFailed) {
  const auto ranks = make_thread_ranks(2);
  auto waiting = std::async(std::launch::async, [&] {
    std::vector<std::byte> message;
    ranks[1]->broadcast(message);
  });
  ranks[0]->abandon();
  EXPECT_THROW(waiting.get(), Error);
}

}  // namespace
}  // namespace foveal
