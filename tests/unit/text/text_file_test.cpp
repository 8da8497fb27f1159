#include "text/text_file.h"

#include <gmock/gmock.h>

#include "support/refusal.h"

namespace foveal {
namespace {

TEST(TextFile, LosesOnlyTheBomAndCarriageReturnsOfLineEnds) {
  EXPECT_EQ(clean_text("\ufeffx\r\ny\rz\ufeff\n", "it"), "x\ny\rz\ufeff\n");
}

TEST(TextFile, EndsALineAtALoneReturnOnlyIfAskedTo) {
  EXPECT_EQ(with_unix_line_ends("a\r\r\nb\r", LoneReturn::kStays), "a\r\nb\r");
  EXPECT_EQ(with_unix_line_ends("a\r\r\nb\r", LoneReturn::kEndsLine), "a\n\nb\n");
}

TEST(TextFile, RefusesOtherEncodings) {
  EXPECT_THAT([] { clean_text("caf\xe9", "the file"); }, Refuses("the file is not UTF-8"));
  EXPECT_THAT([] { clean_text({"\xff\xfeh\0i\0", 6}, "the file"); }, Refuses("UTF-16"));
}

}  // namespace
}  // namespace foveal
