// The input is a model's answer for a page. Its Markdown must stay in proportion to it, and have no script or link.

#include <cstdint>
#include <iterator>

#include "base/error.h"
#include "families/idefics3/doctags/doctags.h"
#include "families/qwen3_vl/page_markdown.h"
#include "text/markdown/scan.h"

namespace {

/// The bytes from 128 on stand for these, so that the fuzzer need not find them letter by letter.
// clang-format off
constexpr std::string_view kPieces[] = {
    "<text>", "</text>", "<title>", "<section_header_level_2>", "<loc_7>", "<loc_1><loc_2><loc_30><loc_40>", "<otsl>",
    "</otsl>", "<fcel>", "<lcel>", "<ucel>", "<nl>", "<caption>", "</caption>", "<picture>", "<chart>", "<code>",
    "</code>", "<_C_>", "<formula>", "<inline>", "<ordered_list>", "<unordered_list>", "</ordered_list>", "<list_item>",
    "</list_item>", "<form>", "<key_1>", "<link_2>", "<value_2>", "<smiles>", "<page_footer>", "<checkbox_selected>",
    "```", "```markdown\n", "\n\n", "$$", "\\(", "\\)", "\\begin{tabular}{ll}", "\\end{tabular}", "\\multicolumn{2}{c}{",
    "\\multirow{2}{*}{", "\\textbf{", "\\\\", "\\hline", "\\caption{", "\\centering", "<!-- Image (1, 2, 30, 40) -->",
    "<!-- Table (1, 2, 30, 40) -->", "<table>", "<td colspan=\"2\">", "<script>", "[a]", "(b)"};
// clang-format on

void check_inert(std::string_view text) {
  using namespace foveal::markdown;
  std::string_view fence;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    if (!fence.empty()) {
      if (line == fence) fence = {};
    } else if (line.starts_with("```")) {
      fence = take_while(line, "`");
    } else {
      foveal::invariant(line.find("<scr") == std::string_view::npos);
      for (auto at = line.find("]("); at != std::string_view::npos; at = line.find("](", at + 1)) {
        foveal::invariant(line.substr(at).starts_with("](picture.png)"));
      }
    }
  }
  foveal::invariant(fence.empty());
}

std::string link_picture(const foveal::Region& region) {
  foveal::invariant(0 <= region.left && region.left < region.right && region.right <= 1);
  foveal::invariant(0 <= region.top && region.top < region.bottom && region.bottom <= 1);
  return "picture.png";
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string answer;
  for (std::size_t at = 0; at < size; ++at) {
    const std::size_t piece = data[at] - std::size_t{128};
    answer +=
        piece < std::size(kPieces) ? kPieces[piece] : std::string_view(reinterpret_cast<const char*>(data + at), 1);
  }
  for (const foveal::PageParser parse : {foveal::idefics3::parse_doctags, foveal::qwen3_vl::parse_markdown}) {
    const foveal::PageText page = parse(answer, link_picture);
    foveal::invariant(page.markdown.size() <= 1000 * answer.size() && page.prose.size() <= 2 * answer.size());
    check_inert(page.markdown);
  }
  return 0;
}
