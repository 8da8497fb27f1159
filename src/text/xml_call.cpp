#include "text/xml_call.h"

#include <algorithm>

#include "foveal/error.h"
#include "text/parameter_types.h"

namespace foveal::xml_call {
namespace {

/// Takes off what comes before `mark`, or everything.
std::string_view take_until(std::string_view& text, std::string_view mark) {
  const std::string_view taken = text.substr(0, text.find(mark));
  text.remove_prefix(taken.size());
  return taken;
}

}  // namespace

std::optional<std::string_view> take_tag(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return {};
  text.remove_prefix(start.size());
  const std::string_view line = take_until(text, "\n");
  if (line.size() <= kNameEnd.size() || !line.ends_with(kNameEnd)) return {};
  return line.substr(0, line.size() - kNameEnd.size());
}

std::string_view bare_value(std::string_view text) {
  if (const std::string_view tag = kParameterEnd.substr(1); text.ends_with(tag)) {
    text.remove_suffix(text.ends_with(kParameterEnd) ? kParameterEnd.size() : tag.size());
  }
  return text.substr(text.empty() ? 0 : 1);
}

Json schema_of_tool(std::string_view name, std::span<const Tool> tools) {
  const auto tool = std::ranges::find(tools, name, &Tool::name);
  try {
    return tool == tools.end() ? Json() : parse_json(tool->parameters, "a tool's schema");
  } catch (const InputError&) {
    return {};
  }
}

bool is_open(std::string_view text) { return text.starts_with(kFunctionStart) && !text.ends_with(kFunctionEnd); }

std::optional<ToolCall> parse(std::string_view text, std::span<const Tool> tools) {
  if (!text.ends_with(kFunctionEnd)) return {};
  text.remove_suffix(kFunctionEnd.size());
  const std::optional<std::string_view> name = take_tag(text, kFunctionStart);
  if (!name) return {};
  const Json schema = schema_of_tool(*name, tools);
  Json arguments = Json::object();
  while (!text.empty()) {
    const std::optional<std::string_view> key = take_tag(text, kParameterStart);
    if (!key) return {};
    arguments[std::string(*key)] = ParameterTypes(schema, *key).convert(bare_value(take_until(text, kParameterStart)));
  }
  return ToolCall{std::string(*name), arguments.dump()};
}

}  // namespace foveal::xml_call
