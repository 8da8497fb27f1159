#pragma once

#include <string>
#include <string_view>

#include "text/jinja/builtins.h"

namespace foveal::jinja {

/// Python's `%`, for `%s`, `%r`, `%d` and `%%`.
std::string format_with_percent(std::string_view pattern, const List& values);

/// Python's `str.format`, for `{}`, `{0}` and `{name}`.
std::string format_with_braces(std::string_view pattern, const Arguments& arguments);

}  // namespace foveal::jinja
