#include "media/pages.h"

#include <algorithm>
#include <charconv>

#include "base/ascii.h"
#include "base/error.h"

namespace foveal {
namespace {

constexpr std::size_t kMostRanges = 1000;

/// 0 for what is no page's number.
int page_number(std::string_view text) {
  text = trim(text);
  int number = 0;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : 0;
}

}  // namespace

std::vector<PageRange> parse_pages(std::string_view text, std::string_view source) {
  std::vector<PageRange> ranges;
  for (std::size_t start = 0; start <= text.size();) {
    const std::string_view part = text.substr(start, text.find(',', start) - start);
    start += part.size() + 1;
    const std::size_t dash = part.find('-');
    PageRange& range = ranges.emplace_back(PageRange{page_number(part.substr(0, dash))});
    const std::string_view last = dash == std::string_view::npos ? part : part.substr(dash + 1);
    if (!trim(last).empty()) range.last = page_number(last);
    if (range.first < 1 || range.last < range.first || ranges.size() > kMostRanges) {
      refuse("{} must be up to {} pages or ranges from 1 on, as in 1-3,7,12-, not '{:.100}'", source, kMostRanges,
             text);
    }
  }
  return ranges;
}

std::vector<int> choose_pages(std::span<const PageRange> ranges, int pages, std::string_view name) {
  std::vector<int> chosen;
  for (int page = 1; page <= pages; ++page) {
    const auto holds = [&](PageRange range) { return page >= range.first && page <= range.last; };
    if (ranges.empty() || std::ranges::any_of(ranges, holds)) chosen.push_back(page);
  }
  if (chosen.empty()) refuse("{} ends at page {}, before any that `pages` names", name, pages);
  return chosen;
}

std::string name_of_page(std::string_view document, int page) { return fmt::format("{}#page={}", document, page); }

std::vector<Media> pages_of(const Media& document, std::span<const PageRange> ranges, int pages) {
  std::vector<Media> chosen;
  for (const int page : choose_pages(ranges, pages, document.name)) {
    chosen.push_back(document);
    chosen.back().name = name_of_page(document.name, page);
    chosen.back().page = page;
  }
  return chosen;
}

}  // namespace foveal
