#pragma once

#include <functional>

#include "base/json.h"

namespace foveal {

/// Runs reference.py in that Python, and gives the lines that it writes. `on_line` is called after each.
std::vector<Json> ask_transformers(const std::string& python, const Json& task, const std::function<void()>& on_line);

}  // namespace foveal
