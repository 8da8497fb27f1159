#include "text/markdown/blocks.h"

#include <algorithm>

#include "base/ascii.h"
#include "text/markdown/scan.h"

namespace foveal::markdown {
namespace {

std::string percent_encoded(std::string_view path) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : path) {
    if (is_any(c, kLetters) || is_any(c, kDigits) || is_any(c, "/-._")) {
      encoded += c;
    } else {
      const auto byte = static_cast<unsigned char>(c);
      encoded += {'%', kHex[byte / 16], kHex[byte % 16]};
    }
  }
  return encoded;
}

}  // namespace

void add_block(PageText& page, std::string_view block, std::string_view prose) {
  if (!trim(block).empty()) page.markdown.append(page.markdown.empty() ? "" : "\n\n").append(trim(block));
  if (!trim(prose).empty()) page.prose.append(page.prose.empty() ? "" : "\n").append(trim(prose));
}

std::optional<Region> region_between(const std::array<int, 4>& corners, int scale) {
  const auto share = [&](int index) { return std::clamp(corners[index], 0, scale) / static_cast<double>(scale); };
  const auto [left, right] = std::minmax({share(0), share(2)});
  const auto [top, bottom] = std::minmax({share(1), share(3)});
  if (left == right || top == bottom) return {};
  return Region{left, top, right, bottom};
}

std::string picture(const std::optional<Region>& region, const PictureLink& link) {
  const std::string address = region && link ? link(*region) : "";
  return address.empty() ? "<!-- image -->" : "![](" + percent_encoded(address) + ')';
}

}  // namespace foveal::markdown
