#include "text/xml_call.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "support/refusal.h"
#include "text/output_parser.h"
#include "text/schema/matcher.h"
#include "text/xml_call_grammar.h"

namespace foveal {
namespace {

constexpr AnswerFormat kXmlFormat{
    .reasoning = {"<think>", "</think>"}, .tool_call = {"<tool_call>", "</tool_call>"}, .call_form = CallForm::kXml};

std::string parameter(const std::string& key, const std::string& value) {
  return "\n<parameter=" + key + ">\n" + value + "\n</parameter>";
}

std::string call_of_f(const std::string& parameters) {
  return "<tool_call>\n<function=f>" + parameters + "\n</function>\n</tool_call>";
}

/// The reasoning, the text and each call, between bars.
std::string answer_of(const std::vector<std::string>& pieces, const std::string& schema = "") {
  const std::vector<Tool> tools = {{.name = "f", .parameters = schema}};
  OutputParser parser(kXmlFormat, {.reasoning = true, .calls = true, .calls_after_text = true}, tools);
  Text out;
  for (const std::string& piece : pieces) parser.push(piece, out);
  parser.finish(out);
  std::string shown = out.reasoning + "|" + out.text;
  for (const ToolCall& call : out.tool_calls) shown += "|" + call.name + call.arguments;
  return shown;
}

/// The JSON that `text` becomes under the schema of its parameter.
std::string typed(const std::string& schema, const std::string& text) {
  const std::string whole = R"({"$defs": {"n": {"type": "integer"}}, "properties": {"a": )" + schema + "}}";
  return Json::parse(answer_of({call_of_f(parameter("a", text))}, whole).substr(3))["a"].dump();
}

/// With no schema, the rule is that for any parameters.
bool takes(const std::string& schema, const std::string& parameters) {
  schema::Grammar grammar;
  const schema::RuleId rule = schema.empty() ? xml_call::any_parameters("</tool_call>", grammar)
                                             : xml_call::parameters_of(Json::parse(schema), "</tool_call>", grammar);
  schema::Matcher matcher(grammar);
  return matcher.may_end(matcher.next(matcher.start(rule), parameters));
}

TEST(XmlCall, IsTakenOutOfTheAnswer) {
  const std::string call = call_of_f(parameter("city", "Köln \"") + parameter("days", "2"));
  EXPECT_EQ(answer_of({"<think>\nHm\n</think>\n\nWell.\n\n" + call + "\n" + call_of_f("")},
                      R"({"properties": {"days": {"type": "integer"}}})"),
            R"(Hm|Well.|f{"city":"Köln \"","days":2}|f{})");
}

TEST(XmlCall, StaysTextIfItIsBroken) {
  for (const std::string& broken :
       {call_of_f("\n<parameter=a\n1\n</parameter>"), call_of_f("\nwords"), call_of_f(parameter("", "1")),
        std::string("<tool_call>\n{\"name\": \"f\"}\n</tool_call>")}) {
    EXPECT_EQ(answer_of({broken + call_of_f("")}), "|" + broken + "|f{}");
  }
  const std::string cut_off = call_of_f(parameter("a", "1")).substr(0, 45);
  EXPECT_EQ(answer_of({cut_off}), "|" + cut_off);
}

TEST(XmlCall, KeepsEveryByteOfAString) {
  for (const char* text :
       {"", "\n", "    if x:\n        return 1\n", "02134", "null", "True", "\"a\"", "[1]", "a\\n&lt;", "</tool_call>",
        "<think>", "a</parameter>\n  <parameter=b>", "\n</function>\n"}) {
    EXPECT_EQ(typed(R"({"type": "string"})", text), Json(text).dump());
    EXPECT_TRUE(takes("", parameter("a", text))) << text;
    EXPECT_TRUE(takes(R"({"properties": {"a": {"type": "string"}}})", parameter("a", text))) << text;
  }
}

TEST(XmlCall, TakesItsTypesFromTheSchema) {
  const std::vector<std::array<const char*, 3>> cases = {
      {R"({"type": "integer"})", " -7 ", "-7"},
      {R"({"type": "integer"})", "2.0", "2.0"},
      {R"({"type": "integer"})", "2.5", R"("2.5")"},
      {R"({"type": "integer"})", "02134", R"("02134")"},
      {R"({"type": "integer"})", "2026-01-15", R"("2026-01-15")"},
      {R"({"type": "integer"})", "None", "null"},
      {R"({"type": "number", "multipleOf": 0.5})", "2.5", "2.5"},
      {R"({"type": "number"})", "1e999", R"("1e999")"},
      {R"({"type": "boolean"})", "True", "true"},
      {R"({"type": "bool"})", "false", "false"},
      {R"({"type": "boolean"})", "1", R"("1")"},
      {R"({"type": "array"})", R"(["</parameter>", 1])", R"(["</parameter>",1])"},
      {R"({"type": "object"})", "{'a': 1}", R"("{'a': 1}")"},
      {R"({"type": ["string", "null"]})", "None", "null"},
      {R"({"type": ["string", "null"]})", "12", R"("12")"},
      {R"({"type": ["string", "integer"]})", "3.0", R"("3.0")"},
      {R"({"anyOf": [{"type": "object"}, {"type": "null"}]})", R"({"city": "Paris"})", R"({"city":"Paris"})"},
      {R"({"oneOf": [{"$ref": "#/$defs/n"}, {"const": "auto"}]})", "3", "3"},
      {R"({"allOf": [{"type": ["string", "integer"]}, {"enum": ["1"]}]})", "1", R"("1")"},
      {R"({"$ref": "#/properties/a"})", "1", "1"},
      {R"({"$ref": 4, "type": 5})", "1", R"("1")"},
      {"{}", "[1]", "[1]"},
  };
  for (const auto& [schema, text, expected] : cases) EXPECT_EQ(typed(schema, text), expected) << schema;
  EXPECT_EQ(answer_of({call_of_f(parameter("b", "1"))}, R"({"properties": {"a": {}}})"), R"(||f{"b":"1"})");
  EXPECT_EQ(answer_of({call_of_f(parameter("b", "1"))}, R"({"additionalProperties": {"type": "number"}})"),
            R"(||f{"b":1})");
}

TEST(XmlCall, MayLackAParametersClosingTagOrTheLineEndBeforeIt) {
  const std::string loose =
      "\n<parameter=a>\n1\n<parameter=b>\n2</parameter>\n<parameter=c>\n</parameter>\n<parameter=d>\n4";
  EXPECT_TRUE(takes("", loose));
  EXPECT_EQ(answer_of({call_of_f(loose)}), R"(||f{"a":"1","b":"2","c":"","d":"4"})");
  EXPECT_FALSE(takes("", "\n<parameter=a\n1\n</parameter>"));
}

TEST(XmlCall, IsHeldToTheSchema) {
  const std::string schema = R"({"required": ["b"], "properties": {"a": {"type": "string"},
      "b": {"type": ["boolean", "null"]}, "c": {"anyOf": [{"type": "integer", "minimum": 5}, {"type": "string"}]}}})";
  for (const char* value : {"true", "True", "false", "False", "null", "None"}) {
    EXPECT_TRUE(takes(schema, parameter("b", value))) << value;
  }
  EXPECT_TRUE(takes(schema, parameter("a", "3") + parameter("b", "true") + parameter("c", "03")));
  for (const std::string& wrong :
       {parameter("a", "x"), parameter("b", "yes"), parameter("b", "true") + parameter("a", "x"),
        parameter("b", "true") + parameter("c", "3"), parameter("a", "\xC3") + parameter("b", "true"),
        parameter("a", "x") + parameter("z", "y") + parameter("b", "true")}) {
    EXPECT_FALSE(takes(schema, wrong)) << wrong;
  }
  EXPECT_THAT([] { takes(R"({"required": ["a>"]})", ""); }, Refuses("the name 'a>'"));
  EXPECT_THAT([] { takes(R"({"const": {}})", ""); }, Refuses("#/const"));
}

TEST(XmlCall, IsTheSameWhereverTheTextIsSplitAndWholeIfTheGrammarTakesIt) {
  const std::vector<std::string> words = {"\n<parameter=a>\n",
                                          "\n</parameter>",
                                          "</parameter>",
                                          "<parameter=",
                                          "\n</function>",
                                          "\n</tool_call>",
                                          "\n",
                                          "\"",
                                          "é",
                                          parameter("b", "1")};
  schema::Grammar grammar;
  const schema::RuleId rule = xml_call::any_parameters("</tool_call>", grammar);
  schema::Matcher matcher(grammar);
  std::mt19937 random(1);
  int taken = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string parameters = words[0];
    for (int i = static_cast<int>(random() % 7); i > 0; --i) parameters += words[random() % words.size()];
    const std::string text = call_of_f(parameters);
    std::vector<std::string> pieces;
    for (std::size_t at = 0; at < text.size(); at += pieces.back().size())
      pieces.push_back(text.substr(at, 1 + random() % 7));
    const std::string whole = answer_of({text});
    ASSERT_EQ(answer_of(pieces), whole) << text;
    if (!matcher.may_end(matcher.next(matcher.start(rule), parameters))) continue;
    ASSERT_TRUE(whole.starts_with("||f{")) << text;
    ++taken;
  }
  EXPECT_GT(taken, 1000);
}

}  // namespace
}  // namespace foveal
