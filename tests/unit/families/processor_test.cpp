#include "prompt/processor/processor.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "small_model.h"
#include "support/refusal.h"

namespace foveal {
namespace {

std::unique_ptr<const ImageProcessor> images_of(const SmallModel& model) {
  return model.processor(Tokenizer(model.folder.files())).images;
}

std::unique_ptr<const ImageProcessor> family(const std::string& type) { return images_of(SmallModel(type, "")); }

TEST(Qwen3Vl, ChoosesTheReferencesSizes) {
  const auto qwen = family("qwen3_vl");
  const auto size = [&](Size source) { return qwen->lay_out("", source, {0}).size; };
  EXPECT_EQ(size({1, 1}), (Size{256, 256}));
  EXPECT_EQ(size({305, 30}), (Size{832, 96}));
  EXPECT_EQ(size({2000, 10}), (Size{3648, 32}));
  EXPECT_EQ(size({400, 720}), (Size{384, 704}));
  EXPECT_EQ(size({8000, 6000}), (Size{4704, 3520}));
  EXPECT_THAT([&] { qwen->lay_out("strip.png", {2001, 10}, {0}); }, Refuses("strip.png is 2001x10"));
}

TEST(Qwen3Vl, RoundingIsNotShrinking) {
  const auto qwen = family("qwen3_vl");
  EXPECT_FALSE(qwen->lay_out("", {400, 720}, {2048}).shrunk);
  EXPECT_FALSE(qwen->lay_out("", {64, 64}, {4}).shrunk);
  EXPECT_TRUE(qwen->lay_out("", {400, 720}, {263}).shrunk);
  EXPECT_TRUE(qwen->lay_out("", {8000, 6000}, {0}).shrunk);
}

TEST(SmolVlm, RefusesABoundBelowOneTile) {
  EXPECT_THAT([] { family("idefics3")->lay_out("a.png", {9, 9}, {63}); }, Refuses("a.png takes at least 64 tokens"));
}

TEST(Families, ABoundHoldsAndChangesOnlyWhatPassesIt) {
  std::mt19937 random(3);
  const auto draw = [&](double bits) { return static_cast<int>(std::exp2(bits * (random() % 1000) / 1000)); };
  for (const auto& [type, least] : {std::pair{"qwen3_vl", 1}, {"smolvlm", 64}}) {
    const auto vision = family(type);
    for (int round = 0; round < 5000; ++round) {
      const int side = draw(12);
      Size source{side, side * draw(7.6)};
      if (round % 2 == 0) std::swap(source.width, source.height);
      const int bound = least - 1 + draw(14);
      const ImageLayout unbounded = vision->lay_out("", source, {0});
      const ImageLayout layout = vision->lay_out("", source, {bound});
      SCOPED_TRACE(fmt::format("{}: {}x{} in {}", type, source.width, source.height, bound));
      ASSERT_GE(layout.tokens(), least);
      ASSERT_LE(layout.tokens(), bound);
      ASSERT_EQ(layout.size == unbounded.size, unbounded.tokens() <= bound);
    }
  }
}

TEST(Video, KeepsToItsBudgetAndItsExcerpt) {
  const SmallModel model("qwen3_vl", "");
  const Tokenizer tokenizer(model.folder.files());
  const Processor processor = model.processor(tokenizer);
  std::mt19937 random(5);
  const auto draw = [&](double bits) { return static_cast<int>(std::exp2(bits * (random() % 1000) / 1000)); };
  for (int round = 0; round < 3000; ++round) {
    const Excerpt excerpt{draw(10), draw(20), 1.0 * draw(7)};
    ClipOptions options{.max_video_tokens = draw(14)};
    if (round % 2 == 0) options.fps = draw(8) / 4.0;
    if (round % 3 == 0) options.max_frames = draw(11);
    const VideoLayout layout = processor.video->lay_out("", {20 * draw(7), 20 * draw(7)}, excerpt, options);
    ASSERT_GE(layout.tokens(), 1) << round;
    ASSERT_LE(layout.tokens(), options.max_video_tokens) << round;
    ASSERT_LE(std::ssize(layout.ticks), options.max_frames.value_or(768)) << round;
    ASSERT_EQ(std::ranges::adjacent_find(layout.ticks, std::greater_equal()), layout.ticks.end()) << round;
    ASSERT_EQ(layout.ticks.front(), excerpt.first) << round;
    ASSERT_LT(layout.ticks.back(), excerpt.first + excerpt.ticks) << round;
  }
}

TEST(Families, RefuseSettingsThatTheyCannotFollow) {
  EXPECT_THAT([] { family("gemma3"); }, Refuses("gemma3"));
  const SmallModel model("qwen3_vl", "");
  const auto loading = [&](const std::string& field) {
    model.folder.write("processor_config.json",
                       R"({"image_processor": {"size": {"shortest_edge": 1, "longest_edge": 9999},
                           "image_mean": 0.5, "image_std": 0.5, )" +
                           field + "}}");
    return [&] { images_of(model); };
  };
  EXPECT_THAT(loading(R"("patch_size": 14)"), Refuses("patch_size\" is 14, but must be 16"));
  EXPECT_THAT(loading(R"("resample": 0)"), Refuses("resample"));
  EXPECT_THAT(loading(R"("do_resize": false)"), Refuses("do_resize"));
  EXPECT_THAT(loading(R"("image_mean": [1, 2])"), Refuses("image_mean"));
  EXPECT_THAT(loading(R"("image_std": 0)"), Refuses("image_std"));
}

}  // namespace
}  // namespace foveal
