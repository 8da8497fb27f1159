#include "base/settings.h"

#include <gtest/gtest.h>

#include "support/refusal.h"

namespace foveal {
namespace {

Settings settings_of(const std::string& text) { return Settings::parse(text, "config.json"); }

TEST(Settings, ReadsAFileAsWindowsSavesIt) {
  const Settings settings = settings_of("\xEF\xBB\xBF{\r\n\"a\": 1,\r\n\r\n\"b\": null, \"a\": 2}\r\n");
  EXPECT_EQ(settings.get<int>("a"), 2);
  EXPECT_EQ(settings.get<std::vector<int>>("a"), std::vector{2});
  EXPECT_EQ(settings.get("b", 7), 7);
}

TEST(Settings, NamesTheFieldAtFault) {
  const Settings text = settings_of(R"({"text": {"width": 1.5, "layers": 0, "huge": 4294967297}})").section("text");
  EXPECT_THAT([&] { text.get<int>("width"); }, Refuses(R"("text.width" is 1.5, but must be a whole number)"));
  EXPECT_THAT([&] { text.get<int>("huge"); }, Refuses("text.huge"));
  EXPECT_THAT([&] { text.count("layers", 9); }, Refuses("from 1 to 9"));
  EXPECT_THAT([&] { text.get<int>("heads"); }, Refuses(R"(config.json lacks "text.heads")"));
}

TEST(Settings, RefusesWhatIsNoJsonObject) {
  EXPECT_THAT([] { settings_of(""); }, Refuses("not valid JSON"));
  EXPECT_THAT([] { settings_of("[]"); }, Refuses("must hold a JSON object"));
  EXPECT_THAT([] { settings_of(std::string(1'000'000, '[')); }, Refuses("nests deeper"));
}

}  // namespace
}  // namespace foveal
