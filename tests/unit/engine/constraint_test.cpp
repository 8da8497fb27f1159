#include "engine/sampling/constraint.h"

#include <gtest/gtest.h>

#include <cmath>

#include "families/small_model.h"

namespace foveal {
namespace {

/// Its tokenizer has no token for any tag, but has two that go on after a tag's last character.
class Constraints : public testing::Test {
 protected:
  static constexpr TokenId kEnd = 200;
  static constexpr TokenId kThenYes = 206;
  static constexpr TokenId kThenOther = 207;
  static constexpr int kLogits = 208;

  static Tokenizer with_more_tokens(const SmallModel& model) {
    model.folder.write("tokenizer_config.json", R"({"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": {
        "200": {"content": "<|turn|>", "special": true}, "201": {"content": "<|other|>", "special": true},
        "206": {"content": ">ye", "special": false}, "207": {"content": ">no", "special": false}}})");
    return Tokenizer(model.folder.files());
  }

  Constraint after(const Request& request, Reasoning reasoning, std::string_view spelled) {
    std::vector<std::string> notices;
    Constraint constraint(AnswerGrammar::of(request, qwen3::kAnswerFormat, notices), vocabulary, reasoning,
                          {.end_tokens = {kEnd}});
    for (const TokenId token : tokenizer.encode(spelled)) constraint.accept(token);
    return constraint;
  }

  static bool allows(Constraint constraint, TokenId token) {
    std::vector<float> logits(kLogits);
    constraint.mask(logits);
    return std::isfinite(logits[token]);
  }

  const SmallModel model{"qwen3", ""};
  const Tokenizer tokenizer = with_more_tokens(model);
  ConstraintVocabulary vocabulary{tokenizer, kLogits};
  const Request yes{.choices = {"yes"}};
};

TEST_F(Constraints, BindAfterAClosingTagThatIsSpelledOut) {
  EXPECT_TRUE(allows(after(yes, Reasoning::kOpen, "a </thin> b"), 'n'));
  // The parser never sees a control token, so one inside the tag does not break it.
  for (const char* spelled : {"a</think>", "<</th</think>", "</th<|other|>ink>"}) {
    EXPECT_FALSE(allows(after(yes, Reasoning::kOpen, spelled), 'n')) << spelled;
    EXPECT_TRUE(allows(after(yes, Reasoning::kOpen, spelled), 'y')) << spelled;
  }
}

TEST_F(Constraints, HoldATokenThatRunsOnPastTheTag) {
  EXPECT_TRUE(allows(after(yes, Reasoning::kOpen, "</thin"), kThenOther));
  EXPECT_FALSE(allows(after(yes, Reasoning::kOpen, "</think"), kThenOther));
  EXPECT_TRUE(allows(after(yes, Reasoning::kOpen, "</think"), kThenYes));
  EXPECT_EQ(after(yes, Reasoning::kOpen, "</think>ye").forced_text(9), "s");
}

TEST_F(Constraints, BindACallWhoseTagIsSpelledOut) {
  const Request request{.tools = {.offered = {{.name = "f"}}}};
  EXPECT_EQ(after(request, Reasoning::kNo, "So <tool_call>").forced_text(13), "\n{\"name\": \"f\"");
}

}  // namespace
}  // namespace foveal
