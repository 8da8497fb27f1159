#include <gtest/gtest.h>

#include "foveal/error.h"
#include "transcribe/languages.h"
#include "transcribe/loops.h"

namespace foveal {
namespace {

TEST(Languages, AreNamedAsPeopleTypeThem) {
  for (const char* given : {"Portuguese", " PORTUGUESE\r\n", "pt", "pt-BR", "pt_PT.UTF-8"})
    EXPECT_EQ(language_named(given), "Portuguese") << given;
  EXPECT_EQ(language_named("tl"), "Filipino");
  EXPECT_EQ(language_named("Auto"), "");
  for (const char* given : {"-", "p", "English<asr_text>"}) EXPECT_THROW(language_named(given), InputError) << given;
}

TEST(Loops, LeaveTheirFirstCopy) {
  EXPECT_EQ(without_last_loop("So it goes on, and on, and on, and on, and o"), "So it goes on, and");
  EXPECT_EQ(without_last_loop("他说好的好的好的好的好\uFFFD"), "他说好的");
  EXPECT_EQ(without_last_loop("Aha" + std::string(300, '!')), "Aha!");
}

TEST(Loops, AreNotSeenInOtherTexts) {
  for (const char* text : {"", "a", "No, no, no. It is 1000 km, km,"}) EXPECT_EQ(without_last_loop(text), text);
}

}  // namespace
}  // namespace foveal
