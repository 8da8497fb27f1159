#include "text/text_stream.h"

#include <gmock/gmock.h>

#include "support/refusal.h"

namespace foveal {
namespace {

TEST(TextStream, HoldsBackPartOfACharacter) {
  TextStream stream({});
  EXPECT_EQ(stream.push("a\xE6"), "a");
  EXPECT_EQ(stream.push("\x97"), "");
  EXPECT_EQ(stream.push("\xA5\xF0\x9F"), "日");
  EXPECT_EQ(stream.finish(), "\uFFFD");
}

TEST(TextStream, HoldsBackOnlyWhatMayBecomeAStop) {
  TextStream stream({"aab"});
  EXPECT_EQ(stream.push("xaaa"), "xa");
  EXPECT_EQ(stream.push("ca"), "aac");
  EXPECT_EQ(stream.finish(), "a");
  EXPECT_FALSE(stream.stopped());
}

TEST(TextStream, GivesNothingFromTheFirstCompleteStopOn) {
  TextStream stream({"abcd", "bc"});
  EXPECT_EQ(stream.push("xabcd\xE6"), "xa");
  EXPECT_TRUE(stream.stopped());
  EXPECT_EQ(stream.push("more"), "");
  EXPECT_EQ(stream.finish(), "");
}

TEST(TextStream, RefusesStopsThatMakeNoSense) {
  EXPECT_THAT([] { const TextStream stream({""}); }, Refuses("empty"));
  EXPECT_THAT([] { const TextStream stream({"\xE6"}); }, Refuses("not UTF-8"));
}

}  // namespace
}  // namespace foveal
