#include "text/output_parser.h"

#include <gtest/gtest.h>

#include <random>

#include "text/boxes.h"

namespace foveal {
namespace {

constexpr AnswerFormat kFormat{.reasoning = {"<think>", "</think>"}, .tool_call = {"<tool_call>", "</tool_call>"}};
constexpr OutputParser::Expects kEverything{.reasoning = true, .calls = true, .calls_after_text = true};

/// The reasoning, the text and each call, between bars.
std::string parsed(const std::vector<std::string>& pieces, OutputParser::Expects expects = kEverything) {
  OutputParser parser(kFormat, expects);
  Text out;
  for (const std::string& piece : pieces) parser.push(piece, out);
  parser.finish(out);
  std::string shown = out.reasoning + "|" + out.text;
  for (const ToolCall& call : out.tool_calls) shown += "|" + call.name + call.arguments;
  return shown;
}

std::string call(const std::string& json) { return "<tool_call>\n" + json + "\n</tool_call>"; }

TEST(OutputParser, TakesOutReasoningAtTheStartAlone) {
  EXPECT_EQ(parsed({"<think>\nIs 1 < 2?\n</think>\n\nYes <think> \n"}), "Is 1 < 2?|Yes <think> \n");
  EXPECT_EQ(parsed({"Hm.\n</think>\n\nNo"}, {.reasoning = true, .starts_in_reasoning = true}), "Hm.|No");
  EXPECT_EQ(parsed({"<think>\nCut </thi"}), "Cut </thi|");
  EXPECT_EQ(parsed({" <think>a</think>"}, {}), "| <think>a</think>");
}

TEST(OutputParser, TakesOutCallsAndLeavesBrokenOnesAsText) {
  const std::string tricky = call(R"({"name": "say", "arguments": {"text": "\"</tool_call>\\"}})");
  EXPECT_EQ(parsed({"Well.\n" + tricky + "\n" + call(R"({"name": "nod"})")}),
            R"(|Well.|say{"text":"\"</tool_call>\\"}|nod{})");
  for (const std::string& broken :
       {call("{name}"), call("[]"), call(R"({"name": "a", "arguments": 1})"), tricky.substr(0, 40)}) {
    EXPECT_EQ(parsed({"So\n" + broken}), "|So\n" + broken);
  }
  EXPECT_EQ(parsed({"[" + tricky}, {.calls = true}), "|[" + tricky);
}

TEST(OutputParser, GivesTheSameWhereverTheTextIsSplit) {
  const std::vector<std::string> words = {
      "<think>", "</think>", "<tool_call>",      "</tool_call>",          "<", "</t", "\n", " ",
      "\"",      "é",        R"({"name": "f"})", call(R"({"name": "g"})")};
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (int i = static_cast<int>(random() % 10); i > 0; --i) text += words[random() % words.size()];
    std::vector<std::string> pieces;
    for (std::size_t at = 0; at < text.size(); at += pieces.back().size())
      pieces.push_back(text.substr(at, 1 + random() % 7));
    ASSERT_EQ(parsed(pieces), parsed({text})) << text;
  }
}

TEST(Boxes, AreScaledFromAThousandToTheImage) {
  const auto boxes = find_boxes(R"(```json
      [{"bbox_2d": [100, 250, 500, 1000], "label": "a {door}"}, {"bbox_2d": [1, 2, 3]},
       {"label": "sun", "more": {}, "bbox_2d": [1200, 500.0, 900, -4]}, {"bbox_2d": [0, 0, 9)",
                                1000, {.right = 640, .bottom = 400});
  ASSERT_EQ(boxes.size(), 2);
  const auto fields = [](const Box& box) { return std::tuple(box.label, box.left, box.top, box.right, box.bottom); };
  EXPECT_EQ(fields(boxes[0]), fields({"a {door}", 64, 100, 320, 400}));
  EXPECT_EQ(fields(boxes[1]), fields({"sun", 576, 0, 640, 200}));
}

}  // namespace
}  // namespace foveal
