#include "text/stop_strings.h"

#include <gmock/gmock.h>

#include "support/refusal.h"

namespace foveal {
namespace {

TEST(StopStrings, HoldsBackOnlyWhatMayBecomeAStop) {
  StopStrings stream({"aab"});
  EXPECT_EQ(stream.push("xaaa"), "xa");
  EXPECT_EQ(stream.push("ca"), "aac");
  EXPECT_EQ(stream.finish(), "a");
  EXPECT_FALSE(stream.stopped());
}

TEST(StopStrings, GivesNothingFromTheFirstCompleteStopOn) {
  StopStrings stream({"abcd", "bc"});
  EXPECT_EQ(stream.push("xabcd日"), "xa");
  EXPECT_TRUE(stream.stopped());
  EXPECT_EQ(stream.push("more"), "");
  EXPECT_EQ(stream.finish(), "");
}

TEST(StopStrings, RefusesStopsThatMakeNoSense) {
  EXPECT_THAT([] { const StopStrings stream({""}); }, Refuses("empty"));
  EXPECT_THAT([] { const StopStrings stream({"\xE6"}); }, Refuses("not UTF-8"));
}

}  // namespace
}  // namespace foveal
