#include "prompt/conversation.h"

#include <cstdlib>
#include <set>
#include <utility>

#include "base/ascii.h"
#include "base/error.h"
#include "base/json.h"
#include "text/chat_template.h"
#include "text/tokenizer.h"

namespace foveal {
namespace {

void check_role(const Message& message, std::size_t number) {
  for (const char* role : {"system", "user", "assistant", "tool"}) {
    if (message.role == role) return;
  }
  const std::string shown = Json(message.role).dump(-1, ' ', false, Json::error_handler_t::replace);
  refuse("message {} has the role {}; use system, user, assistant or tool", number, shown);
}

/// Neighbouring texts become one part, as they become one text in the prompt.
Json content_parts(const Message& message, const FileParts& files, const Tokenizer& tokenizer) {
  Json parts = Json::array();
  std::string text;
  const auto add_text = [&] {
    parts.push_back({{"type", "text"}, {"text", tokenizer.quote(std::exchange(text, {}))}});
  };
  for (const Part& part : message.content) {
    if (const auto* more = std::get_if<std::string>(&part)) {
      text += *more;
      continue;
    }
    if (!text.empty()) add_text();
    const FilePart& file = files.at(&std::get<Media>(part));
    parts.push_back(file.as_text.empty() ? Json{{"type", file.type}} : Json{{"type", "text"}, {"text", file.as_text}});
  }
  // Templates read the first part unasked, yet start tool calls on a new line if there is any part.
  if (!text.empty() || (parts.empty() && message.tool_calls.empty())) add_text();
  return parts.empty() ? Json("") : parts;
}

Json quote_strings(const Json& value, const Tokenizer& tokenizer) {
  if (value.is_string()) return tokenizer.quote(value.get_ref<const std::string&>());
  if (!value.is_structured()) return value;
  Json quoted(value.type());
  for (const auto& [key, item] : value.items()) {
    if (value.is_array()) {
      quoted.push_back(quote_strings(item, tokenizer));
    } else {  // Appending skips the ordered object's linear search for the key.
      quoted.get_ref<Json::object_t&>().emplace_back(tokenizer.quote(key), quote_strings(item, tokenizer));
    }
  }
  return quoted;
}

/// A model may have written arguments that are no object, and must see them to learn from the tool's complaint.
Json arguments_of(const ToolCall& call, CallForm form) {
  Json arguments = call.arguments;
  try {
    Json parsed = trim(call.arguments).empty() ? Json() : parse_json(call.arguments, "the arguments");
    if (parsed.is_null() || parsed.is_object()) return parsed.is_null() ? Json::object() : std::move(parsed);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): they stay text.
  }
  // A template that writes XML can only list an object's items.
  return form == CallForm::kXml ? Json{{"arguments", std::move(arguments)}} : arguments;
}

Json call_json(const ToolCall& call, CallForm form, const Tokenizer& tokenizer) {
  const Json function = {{"name", call.name}, {"arguments", arguments_of(call, form)}};
  return {{"type", "function"}, {"function", quote_strings(function, tokenizer)}};
}

Json message_json(const Message& message, std::size_t number, const FileParts& files, const Tokenizer& tokenizer,
                  bool as_list, CallForm form) {
  check_role(message, number);
  Json json = {{"role", message.role}};
  const bool has_file =
      std::ranges::any_of(message.content, [](const Part& part) { return std::holds_alternative<Media>(part); });
  json["content"] =
      has_file || as_list ? content_parts(message, files, tokenizer) : Json(tokenizer.quote(joined_text(message)));
  if (message.reasoning_content) json["reasoning_content"] = tokenizer.quote(*message.reasoning_content);
  for (const ToolCall& call : message.tool_calls) json["tool_calls"].push_back(call_json(call, form, tokenizer));
  return json;
}

Json tool_json(const Tool& tool, const Tokenizer& tokenizer) {
  Json function = {{"name", tool.name}};
  if (!tool.description.empty()) function["description"] = tool.description;
  if (!tool.parameters.empty()) function["parameters"] = parse_json(tool.parameters, "the schema of " + tool.name);
  return quote_strings({{"type", "function"}, {"function", std::move(function)}}, tokenizer);
}

Json own_variables(const Request& request, const Tokenizer& tokenizer) {
  if (request.template_variables.empty()) return Json::object();
  const Json variables = parse_json(request.template_variables, "the text of the template's variables");
  if (!variables.is_object()) refuse("the template's variables must be a JSON object, not {}", variables.type_name());
  for (const char* taken : {"messages", "tools"}) {
    if (variables.contains(taken)) refuse("the template's variables cannot set {}; give those in the request", taken);
  }
  Json quoted = Json::object();
  for (const auto& [name, value] : variables.items()) {
    quoted.get_ref<Json::object_t&>().emplace_back(name, quote_strings(value, tokenizer));
  }
  return quoted;
}

// To continue a message, the template is given it with this after its text, and all from there on is cut off. The space
// shows whether the template trims its texts.
constexpr std::string_view kContinuation = "CONTINUE_FINAL_MESSAGE_TAG ";

void mark_continuation(Json& message) {
  Json* text = &message["content"];
  if (text->is_array()) {
    for (Json& part : message["content"]) text = part.contains("text") ? &part["text"] : text;
  }
  if (!text->is_string()) refuse("`continue_final_message` needs a text in the last message; add one");
  text->get_ref<std::string&>() += kContinuation;
}

void cut_at_continuation(std::string& text) {
  const std::size_t place = text.rfind(trim(kContinuation));
  if (place == std::string::npos) {
    refuse("this model's chat template leaves out the last message, so `continue_final_message` cannot go on from it");
  }
  const bool is_trimmed = text.compare(place, kContinuation.size(), kContinuation) != 0;
  text.erase(place);
  if (is_trimmed) text.erase(text.find_last_not_of(" \t\r\n") + 1);
}

/// Finds out what any template leaves out, by rendering it with a numbered tag in place of each text.
class Tracer {
 public:
  /// `what` names the text in a notice.
  void tag(Json& text, std::string what) {
    if (text.get_ref<const std::string&>().empty()) return;
    text = fmt::format("{}{}]", kOpening, names_.size());
    names_.push_back(std::move(what));
  }

  void report(const std::string& rendered, std::vector<std::string>& notices) const {
    std::set<std::size_t> found;
    for (auto at = rendered.find(kOpening); at != std::string::npos; at = rendered.find(kOpening, at + 1)) {
      found.insert(std::strtoul(&rendered[at + kOpening.size()], nullptr, 10));
    }
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (found.contains(i)) continue;
      std::string notice = "this model's chat template leaves out " + names_[i];
      if (notices.empty() || notices.back() != notice) notices.push_back(std::move(notice));
    }
  }

 private:
  static constexpr std::string_view kOpening = "[trace ";
  std::vector<std::string> names_;
};

void tag_message(Json& message, std::size_t number, bool after_last_question, Tracer& tracer) {
  const std::string role = message["role"];
  std::string text = fmt::format("the text of message {} ({})", number, role);
  if (role != "user") text += role == "system" ? "; move it into the first message" : "; move it into a user message";
  if (Json& content = message["content"]; content.is_string()) {
    tracer.tag(content, text);
  } else {
    for (Json& part : content) {
      if (part.contains("text")) tracer.tag(part["text"], text);
    }
  }
  if (message.contains("reasoning_content")) {
    if (after_last_question) {
      tracer.tag(message["reasoning_content"], fmt::format("the reasoning of message {}", number));
    } else {
      message.erase("reasoning_content");
    }
  }
  if (!message.contains("tool_calls")) return;
  for (Json& call : message["tool_calls"]) {
    tracer.tag(call["function"]["name"], fmt::format("the tool calls of message {}", number));
  }
}

void note_omissions(const ChatTemplate& chat_template, Json variables, std::vector<std::string>& notices) {
  Tracer tracer;
  Json& messages = variables["messages"];
  std::size_t last_question = 0;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (messages[i]["role"] == "user") last_question = i;
  }
  for (std::size_t i = 0; i < messages.size(); ++i) tag_message(messages[i], i + 1, i >= last_question, tracer);
  if (variables.contains("tools")) tracer.tag(variables["tools"][0]["function"]["name"], "the tools");
  if (const std::optional<std::string> text = chat_template.try_render(variables)) tracer.report(*text, notices);
}

}  // namespace

std::optional<bool> thinks(const Request& request) {
  return request.reasoning_effort.empty() ? request.think : request.reasoning_effort != "none";
}

const char* thinking_setting(const Request& request) {
  return request.reasoning_effort.empty() ? "`think`" : "`reasoning_effort`";
}

ConversationWriter::ConversationWriter(const ModelFiles& files, const AnswerFormat& format, const Tokenizer& tokenizer)
    : format_(format), tokenizer_(tokenizer) {
  if (auto loaded = ChatTemplate::load(files)) template_ = std::make_shared<const ChatTemplate>(*std::move(loaded));
  if (!template_) return;
  needs_lists_ = needs_lists(*template_);
  format_.call_form = call_form_of(*template_, needs_lists_, format_.tool_call);
  takes_later_system_ = shows_later_system(*template_, needs_lists_);
  efforts_ = ReasoningEfforts(*template_, needs_lists_);
}

std::string ConversationWriter::write(const Request& request, const FileParts& files, Prompt& prompt) const {
  if (!template_) refuse("this model has no chat template; use `raw` to continue a text, or an instruct model to chat");
  Json variables = own_variables(request, tokenizer_);
  Json& messages = variables["messages"];
  for (const Message& message : request.messages) {
    messages.push_back(message_json(message, messages.size() + 1, files, tokenizer_, needs_lists_, format_.call_form));
  }
  // If the template writes no answers, one that has begun follows its generation prompt.
  const bool appends_answer = request.continue_final_message && request.messages.back().role == "assistant" &&
                              ignores_answers(*template_, needs_lists_);
  const std::string begun = appends_answer ? tokenizer_.quote(joined_text(request.messages.back())) : "";
  if (appends_answer) {
    messages.back()["content"] = "";
  } else if (request.continue_final_message) {
    mark_continuation(messages.back());
  }
  if (request.continue_final_message) variables["add_generation_prompt"] = appends_answer;
  variables.emplace("add_generation_prompt", true);
  const std::optional<bool> think = thinks(request);
  const bool has_effort = think == true && !request.reasoning_effort.empty();
  if (think) variables.emplace("enable_thinking", *think);
  if (has_effort) variables.emplace("reasoning_effort", tokenizer_.quote(efforts_.nearest(request.reasoning_effort)));
  for (const Tool& tool : request.tools.offered) variables["tools"].push_back(tool_json(tool, tokenizer_));
  std::string text = template_->render(variables);
  note_omissions(*template_, variables, prompt.notices);

  const bool is_off = variables.value("enable_thinking", Json()) == false;
  variables["enable_thinking"] = is_off;
  const bool has_switch = template_->try_render(variables) != text;
  if (think && !has_switch && !(has_effort && efforts_.matter())) {
    prompt.notices.push_back(
        fmt::format("{} makes no difference to this model's chat template", thinking_setting(request)));
  }
  if (request.continue_final_message) {
    if (!appends_answer) cut_at_continuation(text);
    const std::string last = joined_text(request.messages.back());
    const bool is_in_reasoning =
        trim(last).starts_with(format_.reasoning.start) && last.find(format_.reasoning.end) == std::string::npos;
    if (is_in_reasoning) prompt.reasoning = Reasoning::kOpen;
    return text + begun;
  }
  if (has_switch && !is_off) prompt.reasoning = Reasoning::kMayOpen;
  if (trim(text).ends_with(format_.reasoning.start)) prompt.reasoning = Reasoning::kOpen;
  return text;
}

}  // namespace foveal
