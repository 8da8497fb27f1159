#include "api/responses/input.h"

#include <algorithm>

#include "api/json_memory.h"
#include "api/responses/tools.h"
#include "base/error.h"
#include "base/messages.h"

namespace foveal::api::responses {
namespace {

bool is_reference(const Field& item) {
  return item["type"] ? item["type"].value == "item_reference" : item["id"] && !item["role"];
}

/// Reads from the store for one request, within the limits and the memory that its own body has.
class StoreReader {
 public:
  StoreReader(Store& store, const std::function<void(std::int64_t)>& on_memory)
      : store_(store), on_memory_(on_memory) {}

  Json conversation_of(const Field& id) {
    const auto stored = store_.find(id.text(), id.where);
    Json items = parse(stored->input);
    Json response = parse(stored->response);
    for (Json& item : response["output"]) items.push_back(std::move(item));
    return items;
  }

  Json item_named(const Field& id) {
    const std::string& text = id.text();
    const std::size_t start = text.find('_') + 1;
    const std::string response_id = std::string(kResponsePrefix) + text.substr(start, text.rfind('_') - start);
    Json& output = outputs_[response_id];
    if (output.is_null()) output = std::move(parse(store_.find(response_id, id.where)->response)["output"]);
    for (const Json& item : output) {
      if (item["id"] == text) return parse(item.dump());
    }
    throw NotFound(fmt::format("{} names no item of a stored response", id.where), id.where);
  }

 private:
  Json parse(const std::string& text) {
    constexpr std::int64_t kMostBytes = std::int64_t{1} << 30;
    const std::int64_t bytes = memory_of_json(text).while_parsed;
    bytes_ += bytes;
    if (bytes_ > kMostBytes) refuse("the stored items that the request names are too large; shorten the conversation");
    if (on_memory_) on_memory_(bytes);
    return Json::parse(text);
  }

  Store& store_;
  const std::function<void(std::int64_t)>& on_memory_;
  std::map<std::string, Json> outputs_;  ///< By the ids of their responses.
  std::int64_t bytes_ = 0;
};

class ItemReader {
 public:
  ItemReader(const MediaOpener& open, UnusedFields& unused) : files_(open), unused_(unused) {}

  void read(const Field& item) {
    const std::string type = item["type"] ? item["type"].text() : "message";
    if (type == "message") return read_message(item);
    if (type == "reasoning") return read_reasoning(item);
    if (type == "additional_tools") return read_added_tools(item);
    if (type == "function_call" || type == "custom_tool_call") {
      unused_.allow_only(
          item, {"type", "id", "status", "call_id", "name", "namespace", "input", "arguments", "parsed_arguments"});
      if (!is_answering()) transcript.add({.role = "assistant"});
      return transcript.add_call(item["call_id"], read_past_call(item));
    }
    if (type != "function_call_output" && type != "custom_tool_call_output") {
      item["type"].refuse_as(
          "must be message, reasoning, additional_tools, item_reference, or a call of a function or a custom tool, or "
          "its output");
    }
    unused_.allow_only(item, {"type", "id", "status", "call_id", "name", "namespace", "output"});
    transcript.add_result(item["call_id"], {.role = "tool", .content = content(item["output"])});
  }

  Transcript transcript;
  std::vector<Field> added_tools;

 private:
  /// One message of the assistant's is several items: its reasoning, its text and its calls.
  bool is_answering() { return transcript.last() != nullptr && transcript.last()->role == "assistant"; }

  void read_message(const Field& item) {
    unused_.allow_only(item, {"type", "id", "status", "role", "content", "phase"});
    Message message{.role = role_in(item["role"]), .content = content(item["content"])};
    const bool goes_on = message.role == "assistant" && is_answering() &&
                         (transcript.last()->content.empty() || !transcript.last()->tool_calls.empty());
    if (goes_on) {
      std::ranges::move(message.content, std::back_inserter(transcript.last()->content));
    } else {
      transcript.add(std::move(message));
    }
  }

  void read_reasoning(const Field& item) {
    unused_.allow_only(item, {"type", "id", "status", "summary", "content", "encrypted_content"});
    std::string text;
    for (const Field& part : (item["content"].value.empty() ? item["summary"] : item["content"]).items_if_given()) {
      text += part["text"].text();
    }
    if (!text.empty()) transcript.add({.role = "assistant", .reasoning_content = text});
  }

  void read_added_tools(const Field& item) {
    unused_.allow_only(item, {"type", "id", "role", "tools"});
    std::ranges::move(item["tools"].items(), std::back_inserter(added_tools));
  }

  std::vector<Part> content(const Field& field) {
    if (field.value.is_string()) return {field.text()};
    if (!field.value.is_array()) field.must_be("a string or a list of parts");
    std::vector<Part> parts;
    for (const Field& item : field.items()) parts.push_back(part(item));
    return parts;
  }

  Part part(const Field& field) {
    const std::string& type = field["type"].text();
    if (type == "input_text" || type == "output_text" || type == "text" || type == "refusal") {
      unused_.allow_only(field,
                         {"type", "text", "refusal", "annotations", "logprobs", "parsed", "prompt_cache_breakpoint"});
      return field[type == "refusal" ? "refusal" : "text"].text();
    }
    if (type != "input_image" && type != "input_file") {
      field["type"].refuse_as("must be input_text, output_text, input_image or input_file");
    }
    if (field["file_id"]) field["file_id"].refuse_as("names an upload, and foveal keeps none; send the file's data");
    unused_.allow_only(field,
                       {"type", "image_url", "file_url", "file_data", "filename", "detail", "prompt_cache_breakpoint"});
    const std::string name = field["filename"] ? fmt::format("{:.200}", field["filename"].text()) : field.where;
    Media media = type == "input_image" ? files_.from_url(field["image_url"].text(), name)
                  : field["file_url"]   ? files_.from_url(field["file_url"].text(), name)
                                        : files_.from_base64(field["file_data"].text(), name);
    media.low_detail = is_low_detail(field["detail"]);
    return media;
  }

  FileReader files_;
  UnusedFields& unused_;
};

}  // namespace

Json gather_items(const Field& body, Store& store, const std::function<void(std::int64_t)>& on_memory,
                  std::size_t& inherited) {
  StoreReader stored(store, on_memory);
  const Field previous = body["previous_response_id"];
  Json items = previous ? stored.conversation_of(previous) : Json::array();
  inherited = items.size();
  const Field input = body["input"];
  if (input.value.is_string()) items.push_back({{"role", "user"}, {"content", input.value}});
  if (input.value.is_string() || (!input && inherited > 0)) return items;
  if (!input.value.is_array()) input.must_be("a string or a list of items");
  for (const Field& item : input.items()) {
    items.push_back(is_reference(item) ? stored.item_named(item["id"]) : item.value);
  }
  return items;
}

Input read_items(const Json& items, std::size_t inherited, const Field& instructions, const MediaOpener& open,
                 UnusedFields& unused) {
  ItemReader reader(open, unused);
  if (const std::string text = instructions.text_if_given(); !text.empty()) {
    reader.transcript.add({.role = "system", .content = {text}});
  }
  for (std::size_t i = 0; const Field& item : reader.transcript.items_of({items, "input"})) {
    reader.read({item.value,
                 i < inherited ? fmt::format("previous_response_id[{}]", i) : fmt::format("input[{}]", i - inherited)});
    ++i;
  }
  std::vector<Message> messages = reader.transcript.take();
  join_opening_system_messages(messages);
  return {std::move(messages), std::move(reader.added_tools)};
}

std::string item_id(std::string_view kind, std::string_view response_id, std::size_t index) {
  return fmt::format("{}_{}_{}", kind, response_id.substr(kResponsePrefix.size()), index);
}

}  // namespace foveal::api::responses
