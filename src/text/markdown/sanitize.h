#pragma once

#include <optional>
#include <string_view>

#include "text/markdown/page.h"

namespace foveal::markdown {

/// Takes a model's own Markdown, without its fenced code. Formatting, maths and harmless tags stay. Any other HTML,
/// links and images become the text that spells them.
PageText sanitize(std::string_view source);

struct Maths {
  std::string_view latex;
  std::string_view dollars;
};

/// Takes a formula off the front of `text`, in any of LaTeX's four kinds of brackets. Prices are not taken for one.
std::optional<Maths> take_maths(std::string_view& text);

}  // namespace foveal::markdown
