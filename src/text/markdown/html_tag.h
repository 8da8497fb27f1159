#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace foveal::markdown {

struct HtmlTag {
  std::string name;
  bool closes = false;
  std::string text;  ///< Without any attributes but the spans of a cell.
};

/// Takes a tag off the front of `text`, if it only formats text or lays out a table.
std::optional<HtmlTag> take_harmless_tag(std::string_view& text);

}  // namespace foveal::markdown
