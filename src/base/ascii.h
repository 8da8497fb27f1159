#pragma once

#include <string>
#include <string_view>

namespace foveal {

inline constexpr std::string_view kBlanks = " \t\r\n";

/// Changes only ASCII letters.
std::string lowercase(std::string_view text);

std::string_view trim(std::string_view text);

}  // namespace foveal
