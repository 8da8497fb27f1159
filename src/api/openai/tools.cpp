#include "api/openai/tools.h"

namespace foveal::api::openai {
namespace {

Field function_of(const Field& tool) {
  if (tool["type"] && tool["type"].text() != "function")
    tool["type"].refuse_as("must be function, as foveal runs no tools itself; turn this tool off");
  // The Responses API has a function's fields in the tool itself.
  return tool["name"] && !tool["function"] ? tool : tool["function"];
}

Tool read_tool(const Field& function) {
  return {.name = function["name"].text(),
          .description = function["description"] ? function["description"].text() : "",
          .parameters = function["parameters"] ? function["parameters"].object() : "",
          .strict = function["strict"].flag().value_or(false)};
}

ToolUse::Choice read_mode(const Field& mode) {
  if (mode.text() == "none") return ToolUse::Choice::kNone;
  if (mode.text() == "required") return ToolUse::Choice::kRequired;
  if (mode.text() != "auto") mode.refuse_as("must be none, auto or required, or name a function");
  return ToolUse::Choice::kAuto;
}

}  // namespace

ToolUse read_tool_use(const Field& body) {
  ToolUse use{.parallel = body["parallel_tool_calls"].flag().value_or(true)};
  if (const Field tools = body["tools"]) {
    for (const Field& tool : tools.items()) use.offered.push_back(read_tool(function_of(tool)));
  }
  const Field choice = body["tool_choice"];
  if (!choice) return use;
  if (!choice.value.is_object()) {
    use.choice = read_mode(choice);
  } else if (choice["allowed_tools"] || choice["type"].value == "allowed_tools") {
    const Field allowed = choice["allowed_tools"] ? choice["allowed_tools"] : choice;
    use.choice = read_mode(allowed["mode"]);
    for (const Field& tool : allowed["tools"].items()) use.only.push_back(function_of(tool)["name"].text());
    if (use.only.empty()) allowed["tools"].refuse_as("is empty; for no calls, set tool_choice to none");
  } else {
    use = {std::move(use.offered), ToolUse::Choice::kRequired, {function_of(choice)["name"].text()}, false};
  }
  return use;
}

}  // namespace foveal::api::openai
