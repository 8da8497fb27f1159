#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/json.h"
#include "foveal/request.h"

// The XML form of a tool call, between the call's tags. Each tag and each value starts a line, and nothing is escaped:
//
//     <function=NAME>
//     <parameter=KEY>
//     VALUE
//     </parameter>
//     </function>

namespace foveal::xml_call {

inline constexpr std::string_view kFunctionStart = "\n<function=";
inline constexpr std::string_view kFunctionEnd = "\n</function>\n";
inline constexpr std::string_view kParameterStart = "\n<parameter=";
inline constexpr std::string_view kParameterEnd = "\n</parameter>";
inline constexpr std::string_view kNameEnd = ">";

/// Takes off a line such as <function=NAME>, and gives the name.
std::optional<std::string_view> take_tag(std::string_view& text, std::string_view start);

/// Only one line end on each side belongs to the form. Any other white space is the value's.
std::string_view bare_value(std::string_view text);

/// Null if the tool is unknown, or its schema is no JSON.
Json schema_of_tool(std::string_view name, std::span<const Tool> tools);

/// Whether a closing tag of the call that follows `text` is part of a value.
bool is_open(std::string_view text);

/// Nothing if the call is malformed. A value runs to the next parameter or the function's end, so its closing tag may
/// be missing. The schemas of `tools` give the values their types.
std::optional<ToolCall> parse(std::string_view text, std::span<const Tool> tools);

}  // namespace foveal::xml_call
