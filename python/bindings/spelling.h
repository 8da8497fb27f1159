#pragma once

#include <string>
#include <string_view>

namespace foveal::python {

/// Writes the settings that a message names as keyword arguments. Those have the library's names and keep their
/// backticks, so only a value changes: `audio=False`, or `precision="int4"`.
std::string with_keywords(std::string_view message);

}  // namespace foveal::python
