#include "base/speller.h"

#include <gmock/gmock.h>

namespace foveal {
namespace {

TEST(Speller, WritesSettingsAsFlags) {
  EXPECT_EQ(Speller().spell("`max_image_tokens` is 0; use `context=512`, `precision=int4` or (`top_p`)."),
            "--max-image-tokens is 0; use --context 512, --precision int4 or (--top-p).");
  EXPECT_EQ(Speller().spell("`audio=false`, `cache_weights=false`, `think=false` and `think=true`"),
            "--no-audio, --no-cache, --no-think and --think");
}

TEST(Speller, AnApostropheStartsNoQuotation) {
  EXPECT_EQ(Speller().spell("the '90s.png fills this model's `context`"), "the '90s.png fills this model's --context");
  EXPECT_EQ(Speller().spell("this model's `context` and its pages' `fps`"),
            "this model's --context and its pages' --fps");
}

TEST(Speller, LeavesWhatIsNoSetting) {
  for (const char* message :
       {"run `git lfs pull` in its folder", "cannot open `raw`.png", "cannot open a/`raw`",
        "the tool 'a `raw` one' is strict", "it is \"a `raw` one\"", "`context=a b`", "`raw", "``"}) {
    EXPECT_EQ(Speller().spell(message), message);
  }
}

TEST(Speller, LeavesTheNamesOfFiles) {
  Speller speller;
  speller.keep_file_names({.messages = {{.role = "user", .content = {Media{.name = "a `raw` scan.png"}}}}});
  EXPECT_EQ(speller.spell("a `raw` scan.png is shrunk; use `raw`"), "a `raw` scan.png is shrunk; use --raw");
}

}  // namespace
}  // namespace foveal
