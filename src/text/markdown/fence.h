#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace foveal::markdown {

/// The line that opens or closes a block of code.
struct Fence {
  std::size_t indent = 0;
  std::string_view marks;
  std::string_view language;
};

/// Takes off the first line of `text`, if it is a fence.
std::optional<Fence> take_fence(std::string_view& text);

/// Takes off the code after `opening`, and the fence that closes it, if any. Gives the code without the fence's indent.
std::string take_fenced_code(std::string_view& text, const Fence& opening);

}  // namespace foveal::markdown
