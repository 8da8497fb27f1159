#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace foveal {

/// A part of a page. Its sides are shares of the page's width and height, from the top left corner.
struct Region {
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

}  // namespace foveal
