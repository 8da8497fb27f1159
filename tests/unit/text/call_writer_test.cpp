#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "base/json.h"
#include "text/output_parser.h"

namespace foveal {
namespace {

const std::vector<Tool> kTypedTools = {{.name = "f", .parameters = R"({"properties": {"n": {"type": "integer"}}})"}};

OutputParser call_parser(CallForm form, bool in_pieces) {
  return {{.reasoning = {"<think>", "</think>"}, .tool_call = {"<tool_call>", "</tool_call>"}, .call_form = form},
          {.calls = true, .calls_after_text = true, .call_pieces = in_pieces},
          kTypedTools};
}

Text read_whole(const std::string& answer, CallForm form, bool in_pieces) {
  OutputParser parser = call_parser(form, in_pieces);
  Text out;
  parser.push(answer, out);
  parser.finish(out);
  return out;
}

TEST(CallWriter, SendsALongStringBeforeItEnds) {
  const std::string long_text(100, 'a');
  for (const auto& [form, start] :
       {std::pair{CallForm::kJson, "<tool_call>\n{\"name\": \"f\", \"arguments\": {\"s\":\""},
        {CallForm::kXml, "<tool_call>\n<function=f>\n<parameter=s>\n"}}) {
    OutputParser parser = call_parser(form, true);
    Text out;
    parser.push(start + long_text, out);
    ASSERT_EQ(out.call_pieces.size(), 1);
    EXPECT_EQ(out.call_pieces[0].name, "f");
    EXPECT_TRUE(out.call_pieces[0].arguments.starts_with("{\"s\":\"" + long_text.substr(50)));
    parser.finish(out);
    ASSERT_EQ(out.tool_calls.size(), 1);
    EXPECT_TRUE(out.tool_calls[0].is_cut_off && out.text.empty());
    EXPECT_EQ(out.tool_calls[0].arguments, "{\"s\":\"" + long_text);
  }
}

TEST(CallWriter, GivesThePiecesOfWhatTheWholeCallParsesTo) {
  const std::vector<std::string> words = {
      "\n", " ", "\"",           "\\",           "é",           "😀", "7",
      "{",  "}", "</parameter>", "</tool_call>", "</function>", "<",  std::string(50, 'x')};
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const auto form = round % 2 == 0 ? CallForm::kJson : CallForm::kXml;
    Json arguments = Json::object();
    std::string xml = "\n<function=f>";
    for (const char* key : {"s", "n", "t"}) {
      if (random() % 3 == 0) continue;
      std::string value;
      for (int i = static_cast<int>(random() % 6); i > 0; --i) value += words[random() % words.size()];
      arguments[key] = key[0] == 't' ? Json{{"inner", value}} : Json(value);
      xml += std::string("\n<parameter=") + key + ">\n" + value + (random() % 4 == 0 ? "" : "\n</parameter>");
    }
    const Json json = random() % 4 == 0 ? Json{{"arguments", arguments}, {"name", "f"}}
                                        : Json{{"name", "f"}, {"arguments", arguments}};
    const std::string call =
        "<tool_call>" + (form == CallForm::kXml ? xml + "\n</function>" : "\n" + json.dump()) + "\n</tool_call>";
    const std::string answer = fmt::format("Well.\n{0}\n{0}", call);
    const Text whole = read_whole(answer, form, false);
    const Text streamed = read_whole(answer, form, true);
    ASSERT_EQ(streamed.text, whole.text) << call;
    ASSERT_EQ(streamed.call_pieces.size(), whole.tool_calls.size()) << call;
    for (std::size_t i = 0; i < whole.tool_calls.size(); ++i) {
      ASSERT_EQ(streamed.call_pieces[i].arguments, whole.tool_calls[i].arguments) << call;
      ASSERT_EQ(streamed.tool_calls[i].arguments, whole.tool_calls[i].arguments) << call;
    }
  }
}

}  // namespace
}  // namespace foveal
