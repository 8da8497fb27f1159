#include "api/anthropic/messages.h"

#include "base/error.h"

namespace foveal::api::anthropic {
namespace {

class TurnReader {
 public:
  TurnReader(const MediaOpener& open, UnusedFields& unused) : files_(open), unused_(unused) {}

  void read_system(const Field& system) {
    // Claude Code opens with a line for Anthropic's accounts, which changes so often that no prefix could be reused.
    constexpr std::string_view kBilling = "x-anthropic-billing-header:";
    std::vector<Part> parts;
    if (system) add_content(system, parts);
    std::vector<Part> kept;
    for (Part& part : parts) {
      const auto* text = std::get_if<std::string>(&part);
      if (text != nullptr && (text->empty() || (text->starts_with(kBilling) && text->find('\n') == std::string::npos)))
        continue;
      if (!kept.empty()) kept.emplace_back("\n\n");
      kept.push_back(std::move(part));
    }
    if (!kept.empty()) transcript.add({.role = "system", .content = std::move(kept)});
  }

  void read_turn(const Field& turn) {
    unused_.allow_only(turn, {"role", "content"});
    const std::string role = role_in(turn["role"]);
    const Field content = turn["content"];
    if (Message* last = transcript.last(); last != nullptr && last->role == role && !last->content.empty()) {
      last->content.emplace_back("\n\n");
    }
    if (!content.value.is_array() || content.value.empty()) return add_content(content, message_of(role).content);
    // Results answer the calls before them, so they come before the user's own words.
    const std::vector<Field> blocks = content.items();
    const auto is_result = [](const Field& block) { return block["type"].text() == "tool_result"; };
    for (const Field& block : blocks) {
      if (is_result(block)) read_result(block);
    }
    for (const Field& block : blocks) {
      if (!is_result(block)) read_block(block, role);
    }
  }

  Transcript transcript;

 private:
  /// Turns of one role that follow each other are one message.
  Message& message_of(const std::string& role) {
    Message* last = transcript.last();
    return last != nullptr && last->role == role ? *last : transcript.add({.role = role});
  }

  void read_result(const Field& block) {
    unused_.allow_only(block, {"type", "tool_use_id", "content", "is_error", "cache_control"});
    Message result{.role = "tool"};
    if (block["is_error"].flag() == true) result.content.emplace_back("Error: ");
    if (block["content"]) add_content(block["content"], result.content);
    transcript.add_result(block["tool_use_id"], std::move(result));
  }

  void read_block(const Field& block, const std::string& role) {
    const std::string& type = block["type"].text();
    Message& message = message_of(role);
    if (type != "tool_use" && type != "thinking" && type != "redacted_thinking")
      return add_part(block, message.content);
    if (role != "assistant") block["type"].refuse_as("is only for the assistant's messages");
    if (type == "thinking") add_reasoning(block["thinking"].text(), message);
    if (type == "tool_use") transcript.add_call(block["id"], {block["name"].text(), arguments_in(block["input"])});
  }

  void add_content(const Field& content, std::vector<Part>& parts) {
    if (content.value.is_string()) return parts.push_back(content.text());
    if (!content.value.is_array()) content.must_be("a string or a list of blocks");
    for (const Field& block : content.items()) add_part(block, parts);
  }

  void add_part(const Field& block, std::vector<Part>& parts) {
    const std::string& type = block["type"].text();
    if (type == "text") {
      unused_.allow_only(block, {"type", "text", "citations", "cache_control", "parsed_output"});
      return parts.push_back(block["text"].text());
    }
    // It would load a deferred tool, but the model has seen them all from the start.
    if (type == "tool_reference") return parts.push_back(block["tool_name"].text() + "\n");
    if (type != "image" && type != "document" && type != "search_result") {
      block["type"].refuse_as("must be text, image, document, search_result, thinking, tool_use or tool_result");
    }
    unused_.allow_only(block, {"type", "source", "content", "title", "context", "citations", "cache_control"});
    if (block["citations"]["enabled"].flag() == true)
      unused_.cannot_honour(block["citations"], "foveal makes no citations");
    const bool is_found = type == "search_result";
    for (const char* heading : {"title", is_found ? "source" : "context"}) {
      if (block[heading]) parts.emplace_back(block[heading].text() + "\n");
    }
    is_found ? add_content(block["content"], parts) : add_source(block["source"], parts);
    if (!parts.empty() && std::holds_alternative<std::string>(parts.back())) parts.emplace_back("\n\n");
  }

  void add_source(const Field& source, std::vector<Part>& parts) {
    const std::string& type = source["type"].text();
    if (type == "base64") return parts.push_back(files_.from_base64(source["data"].text(), source.where));
    if (type == "url") return parts.push_back(files_.from_url(source["url"].text(), source.where));
    if (type == "text") return parts.push_back(source["data"].text());
    if (type != "content") source["type"].refuse_as("must be base64, url, text or content, as foveal keeps no uploads");
    add_content(source["content"], parts);
  }

  FileReader files_;
  UnusedFields& unused_;
};

}  // namespace

std::vector<Message> read_messages(const Field& body, const MediaOpener& open, UnusedFields& unused) {
  TurnReader reader(open, unused);
  reader.read_system(body["system"]);
  for (const Field& turn : reader.transcript.items_of(body["messages"])) reader.read_turn(turn);
  return reader.transcript.take();
}

}  // namespace foveal::api::anthropic
