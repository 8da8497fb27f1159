#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/ascii.h"
#include "foveal/result.h"
#include "text/tokenizer.h"

namespace foveal {

/// A part of a page. Its sides are shares of the page's width and height, from the top left corner.
struct Region {
  /// A model that was shown a trimmed page gives shares of what it saw.
  Region on_whole_page(const MediaInfo& shown) const {
    if (!shown.crop) return *this;
    const Box& crop = *shown.crop;
    const auto across = [&](double share) {
      return (crop.left + share * (crop.right - crop.left)) / shown.source_width;
    };
    const auto down = [&](double share) { return (crop.top + share * (crop.bottom - crop.top)) / shown.source_height; };
    return {across(left), down(top), across(right), down(bottom)};
  }

  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
};

/// Gives the address of a file that shows this part of the page, or nothing if there is to be no such file.
using PictureLink = std::function<std::string(const Region& region)>;

/// What a model has read on one page.
struct PageText {
  std::string markdown;  ///< Without running heads and feet.
  std::string prose;     ///< All that was read but formulas, without markup, to compare with the PDF's own text.
};

/// Takes any answer, even a malformed or cut-off one, and loses none of its text. `link` may be empty.
using PageParser = PageText (*)(std::string_view answer, const PictureLink& link);

/// How a family's models are asked to read a page, and how their answer is understood.
struct PageMarkup {
  /// Whether the question is the prompt, as people type it.
  bool is_asked_by(std::string_view question) const {
    const auto plain = [](std::string_view text) {
      return lowercase(trim(text.substr(0, text.find_last_not_of(". \r\n") + 1)));
    };
    return parse != nullptr && plain(question) == plain(prompt);
  }

  std::string_view name;  ///< Stored results have it, so it never changes.
  std::string_view prompt;
  PageParser parse = nullptr;
  /// A model that has these tokens answers only in the markup, and one that lacks them cannot write it. Empty if the
  /// markup is ordinary text, which every model of the family writes when it is asked to.
  MarkupTokens tokens;
};

}  // namespace foveal
