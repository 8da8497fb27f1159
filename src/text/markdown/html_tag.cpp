#include "text/markdown/html_tag.h"

#include <algorithm>

#include "base/ascii.h"
#include "text/markdown/scan.h"

namespace foveal::markdown {
namespace {

constexpr std::string_view kHarmlessTags[] = {"table", "thead", "tbody", "tfoot", "tr", "th", "td",     "caption",
                                              "sub",   "sup",   "br",    "b",     "i",  "u",  "strong", "em"};
constexpr int kLargestHtmlSpan = 1000;

std::string_view take_attribute_value(std::string_view& text) {
  if (!starts_with_any(text, "\"'")) return take_bytes(text, text.find_first_of(" >"));
  const std::string_view quote = take_bytes(text, 1);
  const std::string_view value = take_bytes(text, text.find(quote));
  take(text, quote);
  return value;
}

}  // namespace

std::optional<HtmlTag> take_harmless_tag(std::string_view& text) {
  if (!text.starts_with('<')) return {};
  const std::string_view inside = text.substr(1, text.find_first_of("<\r\n", 1) - 1);
  std::string_view rest = inside;
  HtmlTag tag;
  tag.closes = take(rest, "/");
  tag.name = lowercase(take_while(rest, kLetters));
  if (std::ranges::find(kHarmlessTags, tag.name) == std::end(kHarmlessTags)) return {};
  tag.text = (tag.closes ? "</" : "<") + tag.name;
  while (!take_while(rest, " ").empty() && starts_with_any(rest, kLetters)) {
    const std::string attribute = lowercase(take_bytes(rest, rest.find_first_of("= >")));
    // Words without values, as in "a <b and c> d", are more likely to be text.
    if (tag.closes || !take(rest, "=")) return {};
    std::string_view value = take_attribute_value(rest);
    const std::optional<int> span = take_number(value, kLargestHtmlSpan);
    if (span && (attribute == "colspan" || attribute == "rowspan")) {
      tag.text.append(" ").append(attribute).append("=\"").append(std::to_string(*span)).append("\"");
    }
  }
  if (!take(rest, ">") && !take(rest, "/>")) return {};
  text.remove_prefix(1 + inside.size() - rest.size());
  tag.text += '>';
  return tag;
}

}  // namespace foveal::markdown
