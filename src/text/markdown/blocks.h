#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "text/markdown/page.h"

namespace foveal::markdown {

/// Adds a block after a blank line, and its prose on a line of its own. Either may be empty.
void add_block(PageText& page, std::string_view block, std::string_view prose = {});

/// The region between two corners, x before y, on a scale from 0 to `scale`. Gives nothing if it has no area.
std::optional<Region> region_between(const std::array<int, 4>& corners, int scale);

/// An image if `link` gives an address for the region, or else a comment.
std::string picture(const std::optional<Region>& region, const PictureLink& link);

}  // namespace foveal::markdown
