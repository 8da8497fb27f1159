#pragma once

#include <map>

#include "api/field.h"

// Chat templates know only functions. So a tool in a namespace gets a longer name, and a custom tool, which takes plain
// text, becomes a function of one string.

namespace foveal::api::responses {

/// How a response names a tool that the model knows by one name.
struct ToolIdentity {
  std::string name;
  std::string name_space;  ///< May be empty.
  bool is_custom = false;
};

using ToolIdentities = std::map<std::string, ToolIdentity>;

/// An added tool replaces an earlier one of its name, since a conversation may define a tool anew.
ToolUse read_tool_use(const Field& body, const std::vector<Field>& added, ToolIdentities& identities);

/// From an item that is a `function_call` or a `custom_tool_call`.
ToolCall read_past_call(const Field& item);

/// The text in a custom tool's arguments, as far as they go.
std::string custom_input_in(const std::string& arguments);

}  // namespace foveal::api::responses
