#include "engine/prefill_pacer.h"

#include <gtest/gtest.h>

namespace foveal {
namespace {

TEST(PrefillPacer, FitsTheNextChunkIntoAStep) {
  PrefillPacer pacer(100, 512);
  const auto after = [&](int tokens, double milliseconds) {
    pacer.record({.tokens = {{.count = tokens}}}, milliseconds);
    return pacer.most_tokens();
  };
  EXPECT_EQ(after(24, 1), 48) << "It at most doubles";
  EXPECT_EQ(after(48, 80), 60);
  EXPECT_EQ(after(10, 90), 60) << "A short chunk was in time";
  EXPECT_EQ(after(1, 900), 60) << "Decoding alone was slow";
  EXPECT_EQ(after(60, 200), 30);
  EXPECT_EQ(after(30, 900), 24);
}

TEST(PrefillPacer, TakesShorterStepsWithAModelThatDecodesQuickly) {
  PrefillPacer pacer(700, 512);
  pacer.record({.tokens = {{.count = 1}}}, 5);
  pacer.record({.tokens = {{.count = 300}}}, 600);
  EXPECT_EQ(pacer.most_tokens(), 100);
}

}  // namespace
}  // namespace foveal
