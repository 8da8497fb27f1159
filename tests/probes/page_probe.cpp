// Reads a JSON list of answers from stdin, and prints a line with the `markdown`, the `prose` and the pictures'
// `regions` of each. The first argument is `doctags` or `qwen`. A second one is the address of every picture.

#include <iostream>

#include "base/json.h"
#include "families/idefics3/doctags/doctags.h"
#include "families/qwen3_vl/page_markdown.h"

int main(int argc, char** argv) try {
  using foveal::Json;
  const bool is_qwen = argc > 1 && std::string_view(argv[1]) == "qwen";
  const foveal::PageParser parse = is_qwen ? foveal::qwen3_vl::parse_markdown : foveal::idefics3::parse_doctags;
  for (const Json& answer : Json::parse(std::cin)) {
    Json regions = Json::array();
    const foveal::PictureLink link = [&](const foveal::Region& region) {
      regions.push_back({region.left, region.top, region.right, region.bottom});
      return argv[2];
    };
    const foveal::PageText page = parse(answer.get<std::string>(), argc > 2 ? link : nullptr);
    std::cout << Json{{"markdown", page.markdown}, {"prose", page.prose}, {"regions", regions}}.dump() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
