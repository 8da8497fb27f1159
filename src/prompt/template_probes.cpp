#include "prompt/template_probes.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "base/ascii.h"
#include "base/error.h"
#include "text/chat_template.h"

namespace foveal {
namespace {

constexpr std::array<std::string_view, 6> kEffortLevels = {"minimal", "low", "medium", "high", "xhigh", "max"};

Json probe_message(const std::string& role, bool as_list) {
  const std::string text = "\n[" + role + "]\n";
  return {{"role", role}, {"content", as_list ? Json::array({{{"type", "text"}, {"text", text}}}) : Json(text)}};
}

/// How many texts of two small conversations the template keeps.
int texts_kept(const ChatTemplate& chat_template, bool as_lists) {
  int kept = 0;
  for (const std::vector<std::string>& roles : {std::vector<std::string>{"user"}, {"system", "user", "assistant"}}) {
    Json messages;
    for (const std::string& role : roles) messages.push_back(probe_message(role, as_lists));
    const std::string text = chat_template.try_render({{"messages", messages}}).value_or("");
    // A template that prints a list whole has its texts too, but with their line ends escaped.
    for (const std::string& role : roles) {
      const std::size_t at = text.find("[" + role + "]");
      kept += at != std::string::npos && text.compare(at + role.size() + 2, 1, "\\") != 0 ? 1 : 0;
    }
  }
  return kept;
}

}  // namespace

bool needs_lists(const ChatTemplate& chat_template) {
  return texts_kept(chat_template, true) > texts_kept(chat_template, false);
}

bool shows_later_system(const ChatTemplate& chat_template, bool as_lists) {
  Json messages;
  for (const char* role : {"user", "assistant", "system", "user"}) messages.push_back(probe_message(role, as_lists));
  return chat_template.try_render({{"messages", messages}}).value_or("").find("[system]") != std::string::npos;
}

bool ignores_answers(const ChatTemplate& chat_template, bool as_lists) {
  Json variables;
  variables["messages"].push_back(probe_message("user", as_lists));
  const std::optional<std::string> question = chat_template.try_render(variables);
  variables["messages"].push_back(probe_message("assistant", as_lists));
  return question && question == chat_template.try_render(variables);
}

CallForm call_form_of(const ChatTemplate& chat_template, bool as_lists, AnswerFormat::Tags tags) {
  Json variables = Json::parse(R"({"tools": [{"type": "function", "function": {"name": "probe", "description": "",
      "parameters": {"type": "object", "properties": {"key": {"type": "string"}}}}}]})");
  for (const char* role : {"user", "assistant", "tool"}) variables["messages"].push_back(probe_message(role, as_lists));
  variables["messages"][1]["tool_calls"] =
      Json::parse(R"([{"type": "function", "function": {"name": "probe", "arguments": {"key": "value"}}}])");
  std::string text = chat_template.try_render(variables).value_or("");
  std::erase_if(text, [](char byte) { return kBlanks.find(byte) != std::string_view::npos; });
  const std::string xml = fmt::format("{}<function=probe><parameter=key>value</parameter>", tags.start);
  return text.find(xml) == std::string::npos ? CallForm::kJson : CallForm::kXml;
}

ReasoningEfforts::ReasoningEfforts(const ChatTemplate& chat_template, bool as_lists) {
  Json variables = {{"add_generation_prompt", true}, {"enable_thinking", true}};
  variables["messages"].push_back(probe_message("user", as_lists));
  std::set<std::optional<std::string>> outcomes;
  for (const std::string_view level : kEffortLevels) {
    variables["reasoning_effort"] = level;
    const std::optional<std::string> text = chat_template.try_render(variables);
    if (text) taken_.push_back(level);
    outcomes.insert(text);
  }
  matter_ = outcomes.size() > 1;
}

std::string_view ReasoningEfforts::nearest(std::string_view effort) const {
  const auto rank = [](std::string_view level) { return std::ranges::find(kEffortLevels, level); };
  if (taken_.empty() || rank(effort) == kEffortLevels.end()) return effort;
  const auto distance = [&](std::string_view level) { return std::abs(rank(level) - rank(effort)); };
  return *std::ranges::min_element(taken_.rbegin(), taken_.rend(), {}, distance);
}

}  // namespace foveal
