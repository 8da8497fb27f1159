#include "api/responses/tools.h"

#include "api/openai/tools.h"
#include "api/transcript.h"

namespace foveal::api::responses {
namespace {

constexpr const char* kInputKey = "input";

std::string shown_name(const std::string& name_space, const std::string& name) {
  return name_space.empty() ? name : name_space + "." + name;
}

Json parameters_of_custom(const Field& format) {
  Json text = {{"type", "string"}};
  if (format && format["type"].text() != "text") {
    if (format["syntax"].text() != "regex")
      format["syntax"].refuse_as("must be regex; leave the format out for free text");
    text["pattern"] = "^(?:" + format["definition"].text() + ")$";
  }
  return {{"type", "object"}, {"properties", {{kInputKey, text}}}, {"required", Json::array({kInputKey})}};
}

/// In the form that the chat route has. `group` is the tool's namespace, or null.
Json as_function(const Field& tool, const Field& group, ToolIdentities& identities) {
  const bool is_custom = tool["type"].value == "custom";
  if (!is_custom && tool["type"].value != "function") {
    tool["type"].refuse_as("must be function, custom or namespace, as foveal runs no tools itself; turn this tool off");
  }
  const ToolIdentity identity{tool["name"].text(), group ? group["name"].text() : "", is_custom};
  Json function = tool.value;
  function["name"] = shown_name(identity.name_space, identity.name);
  identities[function["name"]] = identity;
  if (is_custom)
    function.update({{"type", "function"}, {"parameters", parameters_of_custom(tool["format"])}, {"strict", true}});
  return function;
}

Json as_functions(const std::vector<Field>& tools, ToolIdentities& identities) {
  const Json no_group;
  Json functions = Json::array();
  for (const Field& tool : tools) {
    if (tool["type"].value != "namespace") {
      functions.push_back(as_function(tool, {no_group, ""}, identities));
      continue;
    }
    // What a namespace is for is said once, with its first tool.
    for (std::string purpose = tool["description"].text_if_given(); const Field& member : tool["tools"].items()) {
      Json& function = functions.emplace_back(as_function(member, tool, identities));
      if (!purpose.empty())
        function["description"] = std::exchange(purpose, {}) + "\n\n" + member["description"].text_if_given();
    }
  }
  return functions;
}

Json as_function_choice(const Field& choice) {
  if (choice["type"].value != "function" && choice["type"].value != "custom") return choice.value;
  return {{"type", "function"}, {"name", shown_name(choice["namespace"].text_if_given(), choice["name"].text())}};
}

}  // namespace

ToolUse read_tool_use(const Field& body, const std::vector<Field>& added, ToolIdentities& identities) {
  Json flat = {{"tool_choice", as_function_choice(body["tool_choice"])},
               {"parallel_tool_calls", body["parallel_tool_calls"].value}};
  if (const Field allowed = body["tool_choice"]["tools"]) {
    Json& names = flat["tool_choice"]["tools"] = Json::array();
    for (const Field& tool : allowed.items()) names.push_back(as_function_choice(tool));
  }
  Json& functions = flat["tools"] = as_functions(body["tools"].items_if_given(), identities);
  std::map<std::string, std::size_t> places;
  for (std::size_t place = 0; const Json& function : functions) places[function["name"]] = place++;
  for (Json& function : as_functions(added, identities)) {
    const std::size_t place = places.try_emplace(function["name"], functions.size()).first->second;
    functions[place] = std::move(function);
  }
  return openai::read_tool_use({flat, ""});
}

ToolCall read_past_call(const Field& item) {
  return {shown_name(item["namespace"].text_if_given(), item["name"].text()),
          item["type"].value == "custom_tool_call" ? Json{{kInputKey, item["input"].text()}}.dump()
                                                   : arguments_in(item["arguments"])};
}

std::string custom_input_in(const std::string& arguments) {
  // A call may have been cut off after its string, inside it, or inside an escape.
  constexpr std::size_t kLongestEscape = 12;
  for (std::size_t dropped = 0; dropped <= kLongestEscape && dropped < arguments.size(); ++dropped) {
    for (const char* ending : {"", "\"}"}) {
      const Json parsed =
          Json::parse(arguments.substr(0, arguments.size() - dropped) + ending, nullptr, /*allow_exceptions=*/false);
      if (parsed.contains(kInputKey) && parsed[kInputKey].is_string()) return parsed[kInputKey];
    }
  }
  return {};
}

}  // namespace foveal::api::responses
