#pragma once

#include <string>
#include <string_view>

namespace foveal {

/// Unicode's composed normal form. `text` must be UTF-8.
std::string to_nfc(std::string_view text);

}  // namespace foveal
