#include "text/utf8.h"

#include <gtest/gtest.h>

namespace foveal {
namespace {

TEST(Utf8Decoder, HoldsBackPartOfACharacter) {
  Utf8Decoder decoder;
  EXPECT_EQ(decoder.push("a\xE6"), "a");
  EXPECT_EQ(decoder.push("\x97"), "");
  EXPECT_EQ(decoder.push("\xA5\xF0\x9F"), "日");
  EXPECT_EQ(decoder.finish(), "\uFFFD");
}

}  // namespace
}  // namespace foveal
