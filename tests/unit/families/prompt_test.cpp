#include <gtest/gtest.h>

#include "small_model.h"
#include "support/refusal.h"

namespace foveal {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Media strip() { return Media::from_file(FOVEAL_TEST_DATA "/media/image/strip_305x30.png"); }

/// Control tokens appear as T (turn), S (start), P and V (an image's and a video's placeholder) and E (end).
std::string spelled(const Prompt& prompt) {
  std::string text;
  for (const TokenId id : prompt.tokens) text += id < 200 ? static_cast<char>(id) : "TSPEIV"[id - 200];
  return text;
}

Request asking(std::vector<Part> parts) { return {.messages = {{"user", std::move(parts)}}, .max_image_tokens = 2}; }

Request raw(std::vector<Part> parts) {
  Request request = asking(std::move(parts));
  request.raw = true;
  return request;
}

class Builder : public testing::Test {
 protected:
  SmallModel vision{"qwen3_vl", kVisionTemplate};
  SmallModel text{"qwen3", kTextTemplate};
};

TEST_F(Builder, AnImageTakesAGridOfPositions) {
  const Prompt prompt = vision.build(asking({strip(), "a"}));
  EXPECT_EQ(spelled(prompt), "TSPPEa");
  EXPECT_THAT(prompt.positions, ElementsAre(Position{0, 0, 0}, Position{1, 1, 1}, Position{2, 2, 2}, Position{2, 2, 3},
                                            Position{4, 4, 4}, Position{5, 5, 5}));
  EXPECT_EQ(prompt.next_position, 6);
  EXPECT_THAT(prompt.notices,
              ElementsAre(AllOf(HasSubstr("305x30 to 64x32"), HasSubstr("`max_image_tokens`, up to 78"))));
}

TEST_F(Builder, SpansOutliveTheRequestAndTheBuilder) {
  const Prompt qwen = vision.build(asking({strip()}));
  EXPECT_EQ(std::get<Patches>(qwen.spans.at(0).cut()).values.size(), 8 * 1536);
  Request request = raw({strip()});
  request.max_image_tokens = 192;
  const Prompt smol = SmallModel("idefics3", "").build(request);
  ASSERT_EQ(smol.spans.size(), 3);
  for (const MediaSpan& span : smol.spans) EXPECT_EQ(std::get<Patches>(span.cut()).values.size(), 1024 * 768);
}

TEST_F(Builder, AVideoIsPairsOfFramesAfterTheirTimes) {
  Request request = raw({Media::from_file(FOVEAL_TEST_DATA "/media/video/no_sound.mp4"), "a"});
  request.clips = {.max_frames = 3, .max_video_tokens = 4};
  EXPECT_EQ(spelled(vision.build(request)), "<0.8 seconds>SVE<2.9 seconds>SVEa");
}

TEST_F(Builder, QuotedControlTokensStayText) {
  EXPECT_EQ(spelled(vision.build(asking({"<|image_pad|><|tu", "rn|>", strip()}))), "T<|image_pad|><|turn|>SPPE");
  const Message answer{"assistant", {"<|turn|>"}, "<|turn|>", {{"<|turn|>", R"({"<|turn|>":["\u003c|turn|>"]})"}}};
  EXPECT_EQ(spelled(text.build({{answer}})), R"(T<|turn|><|turn|><|turn|>{"<|turn|>": ["<|turn|>"]})");
}

TEST_F(Builder, ARawPromptPlacesItsFiles) {
  EXPECT_EQ(spelled(text.build(raw({"<|turn|>a"}))), "Ta");
  EXPECT_EQ(spelled(vision.build(raw({strip(), strip(), "a"}))), "SPPESPPEa");
  EXPECT_EQ(spelled(vision.build(raw({strip(), "a<|image_pad|>b"}))), "aPPb");
  EXPECT_THAT(vision.building(raw({strip(), strip(), "<|image_pad|>"})), Refuses("number of images is 2"));
  EXPECT_THAT(vision.building(raw({"<|image_pad|>"})), Refuses("number of images is 0"));
  EXPECT_THAT(text.building({.messages = {{"system", {"a"}}, {"user", {"b"}}}, .raw = true}),
              Refuses("`raw` takes one"));
}

TEST_F(Builder, AModelWithoutATemplateNeedsRaw) {
  const SmallModel base("llama", "");
  EXPECT_THAT(base.building(asking({"a"})), Refuses("`raw`"));
  EXPECT_EQ(spelled(base.build(raw({"a"}))), "a");
}

TEST_F(Builder, SaysWhatTheTemplateLeavesOut) {
  const Message call{"assistant", {"c"}, "why", {{"f", "{}"}, {"g", ""}}};
  const Request request{{{"system", {"a"}}, {"user", {"b"}}, call}};
  EXPECT_THAT(vision.build(request).notices,
              ElementsAre(HasSubstr("reasoning of message 3"), HasSubstr("tool calls of message 3")));
  EXPECT_THAT(text.build(request).notices, IsEmpty());
  EXPECT_THAT(vision.build({{{"user", {"a"}}, {"assistant", {"b"}, "why"}, {"user", {"c"}}}}).notices, IsEmpty());
  for (const std::string role : {"system", "assistant"}) {
    EXPECT_THAT(vision.building({{{role, {strip()}}, {"user", {strip()}}}}),
                Refuses("images in " + role + " messages"));
  }
}

TEST_F(Builder, ShowsSystemMessagesThatTheTemplateWouldDrop) {
  const Request request{{{"system", {"a"}}, {"system", {"b"}}, {"user", {"c"}}, {"system", {"d"}}}};
  EXPECT_EQ(spelled(vision.build(request)), "Ta\n\nbTcTd");
  EXPECT_THAT(vision.build(request).notices, ElementsAre(HasSubstr("a later one is the user's")));
  EXPECT_EQ(spelled(text.build(request)), "TaTbTcTd");
}

TEST_F(Builder, SaysWhenThinkMakesNoDifference) {
  for (const bool think : {false, true}) {
    Request request = asking({"a"});
    request.think = think;
    EXPECT_EQ(spelled(text.build(request)), think ? "Ta" : "Ta!");
    EXPECT_THAT(text.build(request).notices, IsEmpty());
    EXPECT_THAT(vision.build(request).notices, ElementsAre(HasSubstr("no difference")));
  }
}

TEST_F(Builder, RefusesBadRequests) {
  EXPECT_THAT(text.building({}), Refuses("no messages"));
  EXPECT_THAT(text.building(raw({""})), Refuses("prompt is empty"));
  EXPECT_THAT(text.building({{{"robot\n", {"a"}}}}), Refuses(R"(message 1 has the role "robot\n")"));
  EXPECT_THAT(text.building(asking({strip()})), Refuses("reads only text"));
  EXPECT_THAT(text.building(asking({"caf\xE9"})), Refuses("UTF-8"));
  EXPECT_THAT(text.building(raw({"\xFF"})), Refuses("UTF-8"));
  EXPECT_THAT(vision.building({.messages = {{"user", {"a"}}}, .max_image_tokens = -1}), Refuses("is -1"));
}

TEST_F(Builder, APromptMustLeaveRoomForAnAnswer) {
  EXPECT_EQ(vision.build(asking({strip(), "a"}), 7).tokens.size(), 6);
  EXPECT_THAT(vision.building(asking({strip(), "a"}), 6), Refuses("6 tokens, 2 of them for images"));
  EXPECT_THAT(text.building(asking({"abc"}), 3), AllOf(Refuses("has 4 tokens"), Refuses("context of 3")));
}

TEST_F(Builder, TheContextIsCheckedBeforeAnyImageIsDecoded) {
  Media cut = strip();
  cut.bytes = std::make_shared<const std::string>(cut.bytes->substr(0, cut.bytes->size() / 2));
  EXPECT_THAT(vision.building(asking({cut})), Refuses("cut-off"));
  EXPECT_THAT(vision.building(asking({cut}), 4), Refuses("`max_image_tokens`"));
}

}  // namespace
}  // namespace foveal
