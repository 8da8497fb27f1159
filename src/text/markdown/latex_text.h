#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace foveal::markdown {

/// Takes an argument in braces off the front of `text`, and gives what is in it. If the braces are never closed,
/// that is all the rest.
std::optional<std::string_view> take_argument(std::string_view& text);

/// Takes off short options such as [t] or (lr).
void skip_option(std::string_view& text, std::string_view brackets = "[]");

struct LatexCell {
  std::string source;  ///< Markdown, still to be sanitized.
  int columns = 1;
  int rows = 1;
};

/// Translates the LaTeX of a cell or a caption. Rules and commands for layout go, and unknown commands stay.
LatexCell read_latex_cell(std::string_view latex);

}  // namespace foveal::markdown
