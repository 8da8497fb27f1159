#include <gtest/gtest.h>

#include "engine/speech/tap_cache.h"

namespace foveal {
namespace {

TEST(TapCache, DropsWhatHasBeenUnusedTheLongest) {
  TapCache cache(5);
  const std::vector<float> pair = {1, 2};
  cache.add({1}, pair);
  cache.add({2}, pair);
  EXPECT_EQ(cache.find({1}).back(), 2);
  cache.add({3}, pair);
  EXPECT_TRUE(cache.find({2}).empty());
  EXPECT_FALSE(cache.find({1}).empty());
  cache.add({4}, std::vector<float>(6));
  EXPECT_TRUE(cache.find({4}).empty());
}

}  // namespace
}  // namespace foveal
