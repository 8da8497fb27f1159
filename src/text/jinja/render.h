#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace foveal::jinja {

/// Renders a template as jinja2 does in transformers' set-up, with the fields of the object `variables`. Their strings
/// may hold quote marks. An error is refused with `name` and the line. Safe from several threads.
std::string render(std::string_view source, std::string_view name, const nlohmann::ordered_json& variables);

}  // namespace foveal::jinja
