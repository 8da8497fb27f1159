#include "engine/sampling/answer_grammar.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/messages.h"
#include "text/schema/answer_rule.h"
#include "text/schema/compile.h"
#include "text/xml_call.h"
#include "text/xml_call_grammar.h"

namespace foveal {
namespace {

using schema::Grammar;
using schema::RuleId;

constexpr std::size_t kMostTools = 1024;

void check_tools(const ToolUse& tools) {
  if (tools.offered.size() > kMostTools)
    refuse("there are {} tools, past the limit of {}", tools.offered.size(), kMostTools);
  std::set<std::string_view> names;
  for (const Tool& tool : tools.offered) {
    if (tool.name.empty()) refuse("a tool has an empty name");
    if (!names.insert(tool.name).second) refuse("two tools are named '{}'; rename one", tool.name);
  }
  for (const std::string& name : tools.only) {
    if (!names.contains(name)) refuse("the tool choice names '{}', which is not among the tools", name);
  }
  if (tools.choice == ToolUse::Choice::kRequired && names.empty())
    refuse("a tool call is required, but there are no tools");
}

/// A schema also fixes the order of fields, so it binds a call only where that was asked for.
RuleId arguments_rule(const Tool& tool, bool is_required, RuleId any_object, const AnswerFormat& format,
                      Grammar& grammar, std::vector<std::string>& notices) {
  if (!tool.strict && !is_required) return any_object;
  const bool is_xml = format.call_form == CallForm::kXml;
  if (tool.parameters.empty()) return is_xml ? grammar.sequence({}) : grammar.literal("{}");
  try {
    Json parameters = parse_json(tool.parameters, "its schema");
    const bool names_none = parameters.contains("properties") && parameters["properties"].empty();
    if (names_none && !parameters.contains("additionalProperties")) parameters["additionalProperties"] = false;
    if (parameters.is_object()) parameters["type"] = "object";
    return is_xml ? xml_call::parameters_of(parameters, format.tool_call.end, grammar)
                  : schema::compile(parameters, grammar);
  } catch (const InputError& error) {
    if (tool.strict) refuse("the tool '{}' is strict, but {}", tool.name, error.what());
    notices.push_back(
        fmt::format("the arguments of the tool '{}' are not held to its schema: {}", tool.name, error.what()));
    return any_object;
  }
}

std::string before_arguments(const std::string& name, CallForm form) {
  if (form == CallForm::kJson) return fmt::format("\n{{\"name\": {}, \"arguments\": ", Json(name).dump());
  if (name.find('\n') != std::string::npos)
    refuse("a tool's name has a line break, which this model cannot write; rename it");
  return fmt::format("{}{}{}", xml_call::kFunctionStart, name, xml_call::kNameEnd);
}

/// A call after its opening tag, as the chat templates write it.
RuleId call_rule(const ToolUse& tools, const AnswerFormat& format, Grammar& grammar,
                 std::vector<std::string>& notices) {
  const bool is_xml = format.call_form == CallForm::kXml;
  const RuleId any_object =
      is_xml ? xml_call::any_parameters(format.tool_call.end, grammar) : schema::compile({{"type", "object"}}, grammar);
  std::vector<RuleId> calls;
  for (const Tool& tool : tools.offered) {
    if (!tools.only.empty() && std::ranges::count(tools.only, tool.name) == 0) continue;
    calls.push_back(grammar.sequence(
        {grammar.literal(before_arguments(tool.name, format.call_form)),
         arguments_rule(tool, tools.choice == ToolUse::Choice::kRequired, any_object, format, grammar, notices)}));
  }
  const std::string closing = fmt::format("{}{}", is_xml ? xml_call::kFunctionEnd : "}\n", format.tool_call.end);
  return grammar.sequence({grammar.choice(calls), grammar.literal(closing)});
}

}  // namespace

std::shared_ptr<const AnswerGrammar> AnswerGrammar::of(const Request& request, const AnswerFormat& format,
                                                       std::vector<std::string>& notices) {
  const ToolUse& tools = request.tools;
  check_tools(tools);
  const bool may_call = !tools.offered.empty() && tools.choice != ToolUse::Choice::kNone;
  if (!may_call && !binds_answer(request)) return nullptr;

  auto answer = std::make_shared<AnswerGrammar>(AnswerGrammar{.format = format});
  Grammar& grammar = answer->rules;
  if (tools.choice == ToolUse::Choice::kAuto && !binds_answer(request)) {
    answer->rule = call_rule(tools, format, grammar, notices);
    answer->is_for_chosen_calls = true;
    answer->ends_with_rule = !tools.parallel;
    return answer;
  }
  std::vector<RuleId> ways;
  if (may_call) {
    const RuleId call = grammar.sequence(
        {grammar.literal(std::string(format.tool_call.start)), call_rule(tools, format, grammar, notices)});
    ways.push_back(grammar.repeat(call, grammar.literal("\n"), 1, tools.parallel ? schema::kUnbounded : 1));
  }
  if (tools.choice != ToolUse::Choice::kRequired) ways.push_back(schema::answer_rule(request, grammar));
  answer->rule = grammar.choice(ways);
  answer->rule_after_reasoning = grammar.sequence({grammar.optional(grammar.literal("\n\n")), answer->rule});
  return answer;
}

}  // namespace foveal
