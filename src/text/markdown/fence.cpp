#include "text/markdown/fence.h"

#include "base/ascii.h"
#include "text/markdown/scan.h"

namespace foveal::markdown {

std::optional<Fence> take_fence(std::string_view& text) {
  std::string_view rest = text;
  Fence fence;
  fence.indent = take_while(rest, " \t").size();
  fence.marks = take_while(rest, rest.starts_with('~') ? "~" : "`");
  if (fence.marks.size() < 3) return {};
  fence.language = trim(take_line(rest));
  // Several words are more likely to be the page's text, which a renderer would hide.
  if (fence.language.find_first_of("` \t") != std::string_view::npos) return {};
  text = rest;
  return fence;
}

std::string take_fenced_code(std::string_view& text, const Fence& opening) {
  std::string code;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    std::string_view copy = line;
    const std::optional<Fence> fence = take_fence(copy);
    if (fence && fence->language.empty() && fence->marks.starts_with(opening.marks)) break;
    take_bytes(line, std::min(opening.indent, line.find_first_not_of(" \t")));
    code.append(line).append("\n");
  }
  return code;
}

}  // namespace foveal::markdown
