#include "api/openai/messages.h"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "api/media_url.h"
#include "base/ascii.h"
#include "base/error.h"

namespace foveal::api::openai {
namespace {

constexpr std::size_t kMostMessages = 100'000;
constexpr int kMostFiles = 1000;

std::string role_named(const Field& field) { return lowercase(trim(field.text())); }

class MessageReader {
 public:
  MessageReader(const MediaOpener& open, UnusedFields& unused) : open_(open), unused_(unused) {}

  Message message(const Field& field) {
    unused_.allow_only(field,
                       {"role", "content", "reasoning_content", "reasoning", "tool_calls", "tool_call_id", "parsed"});
    Message message{.role = role(field["role"])};
    for (const char* key : {"reasoning", "reasoning_content"}) {
      if (const Field reasoning = field[key]) message.reasoning_content = reasoning.text();
    }
    if (const Field calls = field["tool_calls"]) {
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

 private:
  static std::string role(const Field& field) {
    std::string role = role_named(field);
    if (role == "developer") return "system";
    if (role != "system" && role != "user" && role != "assistant" && role != "tool") {
      refuse("{} is '{}'; use system, user, assistant or tool", field.where, field.text());
    }
    return role;
  }

  ToolCall tool_call(const Field& call) {
    unused_.allow_only(call, {"id", "type", "index", "function"});
    const Field function = call["function"];
    unused_.allow_only(function, {"name", "arguments", "parsed_arguments"});
    const Field arguments = function["arguments"];
    if (arguments.value.is_object()) return {function["name"].text(), arguments.value.dump()};
    if (!arguments.text().empty() && !parse_json(arguments.text(), arguments.where).is_object())
      arguments.must_be("the text of a JSON object");
    return {function["name"].text(), arguments.text()};
  }

  Part part(const Field& field) {
    if (field.value.is_string()) return field.text();
    const std::string type = lowercase(field["type"].text());
    if (type == "text" || type == "refusal") {
      unused_.allow_only(field, {"type", type});
      return field[type].text();
    }
    if (type == "input_audio") {
      unused_.allow_only(field, {"type", "input_audio"});
      return inline_audio(field["input_audio"]);
    }
    if (type == "file") {
      unused_.allow_only(field, {"type", "file"});
      return inline_file(field["file"]);
    }
    const std::string kind = type.ends_with("_url") ? type.substr(0, type.size() - 4) : type;
    if (kind != "image" && kind != "video" && kind != "audio") {
      refuse(
          "{} is a part of type '{}'; this version takes text, image_url, file, video_url, audio_url and input_audio",
          field.where, type);
    }
    // The key of OpenAI and vLLM, then those that transformers takes.
    for (const std::string& key : {kind + "_url", kind, std::string("url"), std::string("path")}) {
      if (!field.value.contains(key)) continue;
      unused_.allow_only(field, {"type", key});
      return file(field[key]);
    }
    field[type].must_be("a path or a URL");
  }

  Media file(const Field& field) {
    if (!field.value.is_object()) return open(field.text(), field.where);
    unused_.allow_only(field, {"url", "detail"});
    const std::string detail = field["detail"] ? lowercase(field["detail"].text()) : "auto";
    if (detail != "auto" && detail != "low" && detail != "high" && detail != "original") {
      field["detail"].refuse_as("must be auto, low, high or original");
    }
    Media media = open(field["url"].text(), field.where);
    media.low_detail = detail == "low";
    return media;
  }

  /// The content tells the format.
  Media inline_audio(const Field& field) {
    unused_.allow_only(field, {"data", "format"});
    return open_base64(field["data"].text(), field.where);
  }

  Media inline_file(const Field& field) {
    if (field["file_id"]) field["file_id"].refuse_as("names an upload, and foveal keeps none; send file_data");
    unused_.allow_only(field, {"file_data", "filename"});
    return open_base64(field["file_data"].text(),
                       field["filename"] ? fmt::format("{:.200}", field["filename"].text()) : field.where);
  }

  Media open_base64(const std::string& data, const std::string& source) {
    return open(has_scheme(data, "data") ? data : "data:;base64," + data, source);
  }

  Media open(const std::string& address, const std::string& source) {
    if (++files_ > kMostFiles) refuse("{} is past the limit of {} files in a conversation", source, kMostFiles);
    return has_scheme(address, "data") ? read_data_url(address, source) : open_(address, source);
  }

  const MediaOpener& open_;
  UnusedFields& unused_;
  int files_ = 0;
};

/// No template shows a call's id, so the results that follow a message are put in the order of its calls.
std::vector<std::size_t> order_of(const Json& messages) {
  std::vector<std::tuple<std::size_t, std::size_t, std::size_t>> places;  // The turn, the call and the message.
  std::map<std::string, std::size_t> calls;
  for (std::size_t i = 0, turn = 0; i < messages.size(); ++i) {
    if (const Json id = messages[i].value("tool_call_id", Json()); id.is_string()) {
      places.emplace_back(turn, calls.try_emplace(id, calls.size() + 1).first->second, i);
      continue;
    }
    places.emplace_back(turn = i, 0, i);
    calls.clear();
    for (const Json& call : messages[i].value("tool_calls", Json())) {
      if (const Json id = call.value("id", Json()); id.is_string()) calls.try_emplace(id, calls.size() + 1);
    }
  }
  std::ranges::sort(places);
  std::vector<std::size_t> order;
  order.reserve(places.size());
  for (const auto& place : places) order.push_back(std::get<2>(place));
  return order;
}

/// Templates know no developer, and some show only the first system message. So opening ones become one.
void join_instructions(std::span<const Field> items, std::vector<Message>& messages) {
  const auto end = std::ranges::find_if(messages, [](const Message& message) { return message.role != "system"; });
  const auto is_developers = [](const Field& message) { return role_named(message["role"]) == "developer"; };
  if (std::ranges::none_of(items.first(end - messages.begin()), is_developers)) return;
  std::vector<Part>& joined = messages.front().content;
  for (Message& later : std::span(messages.begin() + 1, end)) {
    joined.emplace_back("\n\n");
    std::ranges::move(later.content, std::back_inserter(joined));
  }
  messages.erase(messages.begin() + 1, end);
}

}  // namespace

std::vector<Message> read_messages(const Field& list, const MediaOpener& open, UnusedFields& unused) {
  if (list.value.size() > kMostMessages) list.refuse_as(fmt::format("has more than the limit of {}", kMostMessages));
  MessageReader reader(open, unused);
  std::vector<Message> messages;
  const std::vector<Field> items = list.items();
  messages.reserve(items.size());
  for (const Field& item : items) messages.push_back(reader.message(item));
  if (const std::vector<std::size_t> order = order_of(list.value); !std::ranges::is_sorted(order)) {
    std::vector<Message> given = std::exchange(messages, std::vector<Message>(order.size()));
    std::ranges::transform(order, messages.begin(), [&](std::size_t index) { return std::move(given[index]); });
  }
  join_instructions(items, messages);
  return messages;
}

}  // namespace foveal::api::openai
