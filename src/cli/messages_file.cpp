#include "cli/messages_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "cli/media_url.h"
#include "cli/typed_text.h"

namespace foveal {
namespace {

/// A value in the file, with the way to it for errors.
struct Field {
  const Json& value;
  std::string where;

  /// A missing field is null.
  Field operator[](const char* key) const {
    static const Json missing;
    return {value.contains(key) ? value[key] : missing, fmt::format("{}.{}", where, key)};
  }

  [[noreturn]] void must_be(std::string_view expected) const {
    refuse("{} must be {}, and is {}", where, expected,
           value.is_null() ? "missing" : fmt::format("a JSON {}", value.type_name()));
  }

  const std::string& text() const {
    if (!value.is_string()) must_be("a string");
    return value.get_ref<const std::string&>();
  }

  std::vector<Field> items() const {
    if (!value.is_array()) must_be("a list");
    std::vector<Field> fields;
    for (const Json& item : value) fields.push_back({item, fmt::format("{}[{}]", where, fields.size())});
    return fields;
  }
};

class Reader {
 public:
  explicit Reader(std::filesystem::path path) : path_(std::move(path)) {}

  Conversation read() {
    const Json root = parse_json(clean_text(read_file(path_), path_.string()), path_.string());
    const Field file{root, path_.string()};
    if (root.is_object()) allow_only(file, {"messages"});
    const Field list{root.is_object() ? file["messages"].value : root, path_.string() + ": messages"};

    Conversation conversation;
    for (const Field& item : list.items()) conversation.messages.push_back(message(item));
    if (conversation.messages.empty()) refuse("{} holds no messages; add at least one", path_.string());
    if (!unused_.empty()) {
      conversation.notices.push_back(
          fmt::format("these fields of {} are not used: {}", path_.string(), fmt::join(unused_, ", ")));
    }
    return conversation;
  }

 private:
  void allow_only(const Field& object, std::initializer_list<std::string_view> known) {
    if (!object.value.is_object()) object.must_be("an object");
    for (const auto& item : object.value.items()) {
      if (!item.value().empty() && std::ranges::find(known, item.key()) == known.end()) unused_.insert(item.key());
    }
  }

  Message message(const Field& field) {
    // No template shows a call's id: results follow their calls in order.
    allow_only(field, {"role", "content", "reasoning_content", "tool_calls", "tool_call_id"});
    Message message{.role = role(field["role"])};
    if (const Field reasoning = field["reasoning_content"]; !reasoning.value.is_null()) {
      message.reasoning_content = reasoning.text();
    }
    if (const Field calls = field["tool_calls"]; !calls.value.is_null()) {
      for (const Field& call : calls.items()) message.tool_calls.push_back(tool_call(call));
    }
    if (message.role != "assistant" && (message.reasoning_content || !message.tool_calls.empty())) {
      refuse("{} has reasoning_content or tool_calls, which only the assistant's messages take", field.where);
    }

    const Field content = field["content"];
    if (content.value.is_string()) {
      message.content.emplace_back(content.text());
    } else if (content.value.is_array()) {
      for (const Field& item : content.items()) message.content.push_back(part(item));
    } else if (!content.value.is_null() || message.role != "assistant") {
      content.must_be("a string or a list of parts");
    }
    return message;
  }

  static std::string role(const Field& field) {
    std::string role = lowercase(trim(field.text()));
    if (role == "developer") return "system";
    if (role != "system" && role != "user" && role != "assistant" && role != "tool") {
      refuse("{} is '{}'; use system, user, assistant or tool", field.where, field.text());
    }
    return role;
  }

  ToolCall tool_call(const Field& call) {
    allow_only(call, {"id", "type", "index", "function"});
    const Field function = call["function"];
    allow_only(function, {"name", "arguments"});
    const Field arguments = function["arguments"];
    if (arguments.value.is_object()) return {function["name"].text(), arguments.value.dump()};
    if (!parse_json(arguments.text(), arguments.where).is_object()) arguments.must_be("the text of a JSON object");
    return {function["name"].text(), arguments.text()};
  }

  Part part(const Field& field) {
    if (field.value.is_string()) return field.text();
    const std::string type = lowercase(field["type"].text());
    if (type == "text") {
      allow_only(field, {"type", "text"});
      return field["text"].text();
    }
    if (type == "input_audio") {
      allow_only(field, {"type", "input_audio"});
      return inline_audio(field["input_audio"]);
    }
    const std::string kind = type.ends_with("_url") ? type.substr(0, type.size() - 4) : type;
    if (kind != "image" && kind != "video" && kind != "audio") {
      refuse("{} is a part of type '{}'; this version takes text, image_url, video_url, audio_url and input_audio",
             field.where, type);
    }
    // The key of OpenAI and vLLM, then those that transformers takes.
    for (const std::string& key : {kind + "_url", kind, std::string("url"), std::string("path")}) {
      if (!field.value.contains(key)) continue;
      allow_only(field, {"type", key});
      return file(field[key.c_str()]);
    }
    field[type.c_str()].must_be("a path or a URL");
  }

  Media file(const Field& field) {
    if (!field.value.is_object()) return read_media_url(field.text(), path_.parent_path(), field.where);
    allow_only(field, {"url", field["detail"].value == "auto" ? "detail" : "url"});
    return read_media_url(field["url"].text(), path_.parent_path(), field.where);
  }

  /// The content tells the format.
  Media inline_audio(const Field& field) {
    allow_only(field, {"data", "format"});
    const std::string& data = field["data"].text();
    return read_media_url(data.starts_with("data:") ? data : "data:;base64," + data, {}, field.where);
  }

  std::filesystem::path path_;
  std::set<std::string> unused_;
};

}  // namespace

Conversation read_messages_file(const std::filesystem::path& path) { return Reader(path).read(); }

}  // namespace foveal
