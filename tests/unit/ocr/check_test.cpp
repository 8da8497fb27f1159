#include "ocr/check.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "text/utf8.h"

namespace foveal {
namespace {

/// So many different words.
std::string numbered_words(std::string_view stem, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format("{}{} ", stem, i);
  return text;
}

/// All its characters lie at the height `y`.
TextLayer layer_of(std::string_view text, float y = 0.1F, TextLayer layer = {}) {
  for (; !text.empty(); text.remove_prefix(first_character(text).size)) {
    layer.characters.push_back({first_character(text).code, 0.5F, y});
  }
  return layer;
}

CheckedPage checked(const std::string& answer, const TextLayer& layer, FinishReason reason = FinishReason::kStop) {
  const PageParser as_it_is = [](std::string_view text, const PictureLink& /*link*/) {
    return PageText{std::string(text), std::string(text)};
  };
  return check_page({.text = answer, .finish_reason = reason}, as_it_is, layer);
}

TEST(TextLayerMatch, IsTheF1OfTheWords) {
  EXPECT_EQ(checked("one two two five", layer_of("two one six two two ten")).page.text_layer_match, 2.0 * 3 / (4 + 6));
  EXPECT_EQ(checked("发票 合计", layer_of("发票金额")).page.text_layer_match, 0.5);
}

TEST(TextLayerMatch, IgnoresHowAPdfSpellsItsWords) {
  EXPECT_EQ(
      checked("The first cafe's hyphenated x", layer_of("THE \uFB01rst café’s hyphen\002ated")).page.text_layer_match,
      1);
}

TEST(TextLayerMatch, IsAbsentWithoutAUsableLayer) {
  const std::string answer = numbered_words("word", 100);
  TextLayer stamped = layer_of("Scanned by the library", 0.97F);
  EXPECT_NE(checked(answer, stamped).page.flag, "");
  stamped.is_on_scan = true;
  EXPECT_NE(checked(answer, layer_of("The title of a slide", 0.5F, {.is_on_scan = true})).page.flag, "");
  for (const TextLayer& layer : {TextLayer(), layer_of("ab \uE001\uE002 \uFFFD\003"), stamped}) {
    const OcrPage page = checked(answer, layer).page;
    EXPECT_EQ(page.text_layer_match, std::nullopt);
    EXPECT_EQ(page.flag, "");
  }
}

TEST(TextLayerMatch, ExcusesTheLabelsInAPictureButNotAColumn) {
  const WordCounts answer("caption below");
  const std::vector<Region> pictures = {{0, 0.5, 1, 1}};
  const auto with = [](int words) {
    return layer_of(numbered_words("label", words), 0.7F, layer_of("caption below "));
  };
  EXPECT_EQ(match_text_layer(answer, with(20), pictures), 1);
  EXPECT_LT(match_text_layer(answer, with(20)), 0.2);
  EXPECT_LT(match_text_layer(answer, with(300), pictures), 0.2);
  EXPECT_EQ(match_text_layer(WordCounts(""), with(20), {{0, 0, 1, 1}}), 0);
}

TEST(SecondTry, KeepsTheBetter) {
  const std::string right = numbered_words("word", 40);
  const TextLayer layer = layer_of(right);
  const std::string half = numbered_words("word", 20);
  EXPECT_EQ(better_of(checked(half, layer), checked(right, layer)).flag, "");
  EXPECT_EQ(better_of(checked(half, layer), checked("other words", layer)).markdown, half);
  const std::string most = numbered_words("word", 38);
  EXPECT_EQ(better_of(checked(right, layer, FinishReason::kRepetition), checked(most, layer)).markdown, most);
}

TEST(SecondTry, BlamesTheLayerOnlyIfBothDrawingsAreReadAlike) {
  const TextLayer shifted = layer_of(numbered_words("xpse", 40));
  const std::string right = numbered_words("word", 40);
  const OcrPage confirmed = better_of(checked(right, shifted), checked(right, shifted));
  EXPECT_EQ(confirmed.flag, "");
  EXPECT_EQ(confirmed.text_layer_match, std::nullopt);
  EXPECT_NE(better_of(checked(right, shifted), checked(numbered_words("other", 40), shifted)).flag, "");
  const TextLayer longer = layer_of(numbered_words("word", 90));
  EXPECT_NE(better_of(checked(right, longer), checked(right, longer)).flag, "");
}

}  // namespace
}  // namespace foveal
