#include "ocr/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "media/decode.h"
#include "text/utf8.h"

namespace foveal {
namespace {

/// Pages that are read well score above this, though the model and the PDF spell formulas and code differently.
constexpr double kLeastMatch = 0.9;

/// Fonts without a map to Unicode leave a layer of noise. Formulas have some such symbols too.
bool is_garbled(const TextLayer& layer) {
  const auto count = [&](auto holds) { return std::ranges::count_if(layer.characters, holds, &pdf::Character::code); };
  return 3 * count(is_meaningless) > std::ssize(layer.characters) - count(is_white_space);
}

std::string text_outside(const TextLayer& layer, const std::vector<Region>& pictures) {
  std::string text;
  for (const auto& [code, x, y] : layer.characters) {
    if (is_line_end_hyphen(code)) continue;
    const bool is_inside = std::ranges::any_of(pictures, [x = x, y = y](const Region& picture) {
      return x >= picture.left && x <= picture.right && y >= picture.top && y <= picture.bottom;
    });
    append_utf8(text, is_inside || is_meaningless(code) ? U' ' : code);
  }
  return text;
}

/// A scan often has a line of real text, such as a library's stamp, and nothing for the rest of the page. A slide on a
/// picture looks much the same, but its words are not in the margins, and an invented answer lacks them.
bool is_only_a_stamp(const TextLayer& layer, const WordCounts& words, const WordCounts& answer) {
  constexpr int kMostStampWords = 50;
  if (!layer.is_on_scan || words.total() > kMostStampWords || 2 * words.total() >= answer.total()) return false;
  const WordCounts in_margins(text_outside(layer, {{0.1, 0.1, 0.9, 0.9}}));
  return in_margins.total() == words.total() || 5 * words.shared_with(answer) >= 4 * words.total();
}

std::string flag_of(const OcrPage& page) {
  if (page.result.finish_reason == FinishReason::kRepetition) return "the model kept repeating itself";
  if (page.result.finish_reason != FinishReason::kStop) return "the answer was cut off";
  if (page.text_layer_match.value_or(1) >= kLeastMatch) return {};
  return fmt::format("only {:.0f}% of the words agree with the PDF's own text",
                     std::floor(100 * page.text_layer_match.value_or(1)));
}

}  // namespace

TextLayer text_layer_of(const Media& page) { return is_pdf(page) ? read_text_layer(page) : TextLayer(); }

std::optional<double> match_text_layer(const WordCounts& answer, const TextLayer& layer,
                                       const std::vector<Region>& pictures) {
  const WordCounts all(text_outside(layer, {}));
  if (all.total() == 0 || is_garbled(layer)) return {};
  if (is_only_a_stamp(layer, all, answer)) return {};

  // A model rightly leaves out the labels in a chart, but not a column or a page that it took for a picture.
  constexpr int kMostLabelWords = 200;
  constexpr std::size_t kMostPictures = 100;
  const WordCounts outside(text_outside(layer, pictures.size() <= kMostPictures ? pictures : std::vector<Region>()));
  const bool are_labels = all.total() - outside.total() <= std::min(kMostLabelWords, 10 * outside.total());
  return std::max(word_f1(answer, all), are_labels ? word_f1(answer, outside) : 0);
}

CheckedPage check_page(Result result, PageParser parse, const TextLayer& layer) {
  std::vector<Region> pictures;
  PageText text = parse(result.text, [&](const Region& region) {
    pictures.push_back(result.media.empty() ? region : region.on_whole_page(result.media.back()));
    return std::string();
  });
  CheckedPage checked{{.markdown = std::move(text.markdown), .result = std::move(result)}, WordCounts(text.prose)};
  checked.page.text_layer_match = match_text_layer(checked.words, layer, pictures);
  checked.page.flag = flag_of(checked.page);
  return checked;
}

OcrPage better_of(CheckedPage first, CheckedPage second) {
  const auto merit = [](const OcrPage& page) {
    return std::pair(page.flag.empty(), page.text_layer_match.value_or(0));
  };
  OcrPage kept = std::move(merit(second.page) > merit(first.page) ? second.page : first.page);
  kept.tries = 2;
  // A font can also map its glyphs to the wrong letters. A model does not invent the same page twice from two drawings,
  // so if it has next to nothing in common with the layer, the layer is at fault.
  constexpr int kLeastWords = 20;
  const bool is_confirmed = first.words.total() >= kLeastWords && word_f1(first.words, second.words) >= 0.95;
  if (is_confirmed && kept.text_layer_match && *kept.text_layer_match < 0.1) {
    kept.text_layer_match.reset();
    kept.flag = flag_of(kept);
    kept.result.notices.emplace_back("the PDF's own text seems garbled, so the page is not checked against it");
  }
  return kept;
}

}  // namespace foveal
