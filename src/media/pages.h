#pragma once

#include <span>
#include <string_view>

#include "foveal/request.h"

namespace foveal {

/// Reads "1-3,7,12-". Errors name `source`.
std::vector<PageRange> parse_pages(std::string_view text, std::string_view source);

/// The pages of a document that lie in any of the ranges, in its own order. Refuses to take none.
std::vector<int> choose_pages(std::span<const PageRange> ranges, int pages, std::string_view name);

std::string name_of_page(std::string_view document, int page);
/// Those of its `pages` that `choose_pages` takes.
std::vector<Media> pages_of(const Media& document, std::span<const PageRange> ranges, int pages);

}  // namespace foveal
