#include <gmock/gmock.h>

#include "api/media_url.h"
#include "cli/console.h"
#include "cli/typed_text.h"
#include "cli/values.h"
#include "support/refusal.h"
#include "support/temp_folder.h"

namespace foveal {
namespace {

using testing::ElementsAre;

TEST(Values, NumbersAreDecimalAndWhole) {
  EXPECT_EQ(parse_number<int>("--n", "010", {}), 10);
  EXPECT_EQ(parse_number<float>("--x", "+.5", {}), 0.5F);
  for (const char* text : {"", "1.5", "1k", "0x10", "-1", " 1"}) {
    EXPECT_THAT([&] { parse_number<int>("--n", text, {}); }, Refuses("--n must be a whole number from 0 up")) << text;
  }
  for (const char* text : {"nan", "inf", "0,5", "0", "1.01"}) {
    EXPECT_THAT([&] { parse_number<float>("--x", text, {0, 1, true}); }, Refuses("above 0, up to 1")) << text;
  }
}

TEST(TypedText, PathsAreAsATerminalTypesThem) {
  const TempFolder folder;
  const std::string spaced = folder.write("it's a.png", "");
  const std::string plain = folder.write("b.png", "");
  EXPECT_THAT(typed_paths(" " + spaced + " "), ElementsAre(spaced));
  EXPECT_THAT(typed_paths('"' + spaced + "\" '" + plain + "'"), ElementsAre(spaced, plain));
  EXPECT_THAT(typed_paths(folder.path().string() + R"(/it\'s\ a.png)"), ElementsAre(spaced));
  EXPECT_THAT(typed_paths("no such.png"), ElementsAre("no such.png"));
  EXPECT_THAT(typed_paths("  "), ElementsAre());
}

TEST(MediaUrl, Base64MayBeWrappedOrUnpadded) {
  const auto decoded = [](const std::string& digits) {
    return *api::read_data_url("data:image/png;base64," + digits, "the URL").bytes;
  };
  EXPECT_EQ(decoded("Zm92"), "fov");
  EXPECT_EQ(decoded("Zm92ZQ=="), "fove");
  EXPECT_EQ(decoded("Zm92\r\nZWE"), "fovea");
  for (const char* digits : {"Zm92Z", "Zm=2ZQ", "Zm*2"}) {
    EXPECT_THAT([&] { decoded(digits); }, Refuses("damaged base64")) << digits;
  }
}

TEST(Console, SpellsOutWhatATerminalWouldObey) {
  EXPECT_EQ(escape_controls("\x1b[2J\u009b£\n\r", "\n"), "\\x1b[2J\\u009b£\n\\x0d");
  EXPECT_EQ(escape_controls("\x9bK ě"), "\\x9bK ě");
}

TEST(Console, ABarNeverWraps) {
  EXPECT_EQ(draw_bar("Loading", 0.25, "1 GB", 80), "Loading [######                  ]  25%  1 GB");
  for (int columns = 1; columns < 60; ++columns) {
    EXPECT_LT(std::ssize(draw_bar("Loading", 1.5, "1 GB", columns)), columns);
  }
}

}  // namespace
}  // namespace foveal
