#include "text/xml_call_grammar.h"

#include <fmt/format.h>

#include "text/parameter_types.h"
#include "text/schema/compile.h"
#include "text/xml_call.h"

namespace foveal::xml_call {
namespace {

using schema::Grammar;
using schema::Rule;
using schema::RuleId;

constexpr const char* kKeyPattern = R"(^[^\n<>]+$)";

std::string as_pattern(std::string_view text) {
  std::string pattern;
  for (const char byte : text) pattern += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  return pattern;
}

/// Nothing is escaped, so a value cannot hold what would end it. A tag after its closing tag is never the value's
/// either, or a model that tried to skip a required parameter would write the rest of its call into the value.
std::string value_pattern(std::string_view call_end) {
  const std::string next_part = fmt::format("{}|{}{}", as_pattern(kParameterStart.substr(1)),
                                            as_pattern(kFunctionEnd.substr(1)), as_pattern(call_end));
  return fmt::format(R"(^(?!{0}|[\s\S]*(?:\n(?:{0})|{1}(?:\n<|\n?$)))[\s\S]*$)", next_part,
                     as_pattern(kParameterEnd.substr(1)));
}

RuleId parameter_rule(RuleId key, RuleId value, RuleId closing, Grammar& grammar) {
  return grammar.sequence({grammar.literal(std::string(kParameterStart)), key,
                           grammar.literal(fmt::format("{}\n", kNameEnd)), value, closing});
}

}  // namespace

RuleId any_parameters(std::string_view call_end, Grammar& grammar) {
  const auto text = [&](const std::string& pattern) {
    return grammar.text(Rule::kVerbatim, {pattern}, 0, schema::kUnbounded);
  };
  // Models sometimes drop the closing tag or the line end before it. They would then be caught in the value.
  const RuleId closing = grammar.optional(grammar.literal(std::string(kParameterEnd.substr(1))));
  const RuleId parameter = parameter_rule(text(kKeyPattern), text(value_pattern(call_end)), closing, grammar);
  return grammar.repeat(parameter, grammar.sequence({}), 0, schema::kUnbounded);
}

RuleId parameters_of(const Json& schema, std::string_view call_end, Grammar& grammar) {
  const RuleId closing = grammar.literal(std::string(kParameterEnd));
  const std::string any_value = value_pattern(call_end);
  const auto field = [&](RuleId key, RuleId value) { return parameter_rule(key, value, closing, grammar); };
  const auto string_patterns = [&](std::string_view key) {
    const ParameterTypes types(schema, key);
    grammar.spend(types.work());
    return std::vector{any_value, types.string_pattern()};
  };
  return schema::compile_fields(schema, {field, kKeyPattern, string_patterns}, grammar);
}

}  // namespace foveal::xml_call
