#include "api/openai/messages.h"

#include <algorithm>

#include "api/openai/audio.h"
#include "base/ascii.h"
#include "base/error.h"
#include "base/messages.h"
#include "media/pages.h"

namespace foveal::api::openai {
namespace {

class ContentReader {
 public:
  ContentReader(FileReader& files, UnusedFields& unused) : files_(files), unused_(unused) {}

  void read(const Field& content, Message& message) {
    if (content.value.is_string()) return message.content.push_back(content.text());
    if (!content.value.is_array()) content.must_be("a string or a list of parts");
    for (const Field& item : content.items()) {
      if (!read_reasoning(item, message)) message.content.push_back(part(item));
    }
  }

 private:
  /// Says whether the part is reasoning, as clients that were written for other APIs send it back.
  bool read_reasoning(const Field& field, Message& message) {
    const std::string type = field["type"].value.is_string() ? lowercase(field["type"].text()) : "";
    if (type == "redacted_thinking") return true;
    if (type != "thinking" && type != "reasoning" && type != "reasoning_text") return false;
    unused_.allow_only(field, {"type", type, "text", "signature", "closed"});
    Message thought;
    if (const Field text = field[type] ? field[type] : field["text"]) read(text, thought);
    add_reasoning(joined_text(thought), message);
    return true;
  }

  Part part(const Field& field) {
    if (field.value.is_string()) return field.text();
    const std::string type = lowercase(field["type"].text());
    if (type == "text" || type == "input_text" || type == "output_text" || type == "refusal") {
      const char* key = type == "refusal" ? "refusal" : "text";
      unused_.allow_only(field, {"type", key, "cache_control"});
      return field[key].text();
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
    if (kind == "video" && field["video"].value.is_array()) return frames(field);
    // The key of OpenAI and vLLM, then those that transformers takes.
    for (const std::string& key : {kind + "_url", kind, std::string("url"), std::string("path")}) {
      if (!field.value.contains(key)) continue;
      unused_.allow_only(field, {"type", key});
      return file(field[key]);
    }
    field[type].must_be("a path or a URL");
  }

  Media file(const Field& field) {
    if (!field.value.is_object()) return files_.from_url(field.text(), field.where);
    unused_.allow_only(field, {"url", "detail"});
    const bool is_low = is_low_detail(field["detail"]);
    Media media = files_.from_url(field["url"].text(), field.where);
    media.low_detail = is_low;
    return media;
  }

  /// Qwen's form of a video.
  Media frames(const Field& field) {
    unused_.allow_only(field, {"type", "video", "fps", "sample_fps"});
    Media video{.name = field.where};
    for (const Field& frame : field["video"].items()) video.frames.push_back(file(frame));
    if (video.frames.empty()) field["video"].refuse_as("has no frames; give at least one");
    for (const char* key : {"fps", "sample_fps"}) set_if_given(video.frame_rate, field[key].number(1e-3, 1e6));
    return video;
  }

  /// The content tells the format.
  Media inline_audio(const Field& field) {
    unused_.allow_only(field, {"data", "format"});
    return files_.from_base64(field["data"].text(), field.where);
  }

  Media inline_file(const Field& field) {
    if (field["file_id"]) field["file_id"].refuse_as("names an upload, and foveal keeps none; send file_data");
    unused_.allow_only(field, {"file_data", "filename", "pages"});
    Media media = files_.from_base64(
        field["file_data"].text(), field["filename"] ? fmt::format("{:.200}", field["filename"].text()) : field.where);
    if (const Field pages = field["pages"]) media.pages = parse_pages(pages.text(), pages.where);
    return media;
  }

  FileReader& files_;
  UnusedFields& unused_;
};

void read_message(const Field& field, Transcript& transcript, FileReader& files, UnusedFields& unused) {
  unused.allow_only(
      field, {"role", "content", "reasoning_content", "reasoning", "tool_calls", "tool_call_id", "parsed", "audio"});
  Message message{.role = role_in(field["role"])};
  const bool may_be_null = message.role == "assistant" || message.role == "tool";
  if (field["content"] || !may_be_null) ContentReader(files, unused).read(field["content"], message);
  if (field["audio"] && joined_text(message).empty()) message.content.emplace_back(transcript_in(field["audio"]));
  for (const char* key : {"reasoning", "reasoning_content"}) {
    if (const Field reasoning = field[key]) message.reasoning_content = reasoning.text();
  }
  const std::vector<Field> calls = field["tool_calls"].items_if_given();
  if (message.role != "assistant" && (message.reasoning_content || !calls.empty())) {
    refuse("{} has reasoning_content or tool_calls, which only the assistant's messages take", field.where);
  }
  transcript.add_result(field["tool_call_id"], std::move(message));
  for (const Field& call : calls) {
    unused.allow_only(call, {"id", "type", "index", "function"});
    const Field function = call["function"];
    unused.allow_only(function, {"name", "arguments", "parsed_arguments"});
    transcript.add_call(call["id"], {function["name"].text(), arguments_in(function["arguments"])});
  }
}

}  // namespace

std::vector<Message> read_messages(const Field& list, const MediaOpener& open, UnusedFields& unused) {
  Transcript transcript;
  FileReader files(open);
  transcript.make_room_for(list);
  for (std::size_t i = 0; i < list.value.size(); ++i) read_message(list.item(i), transcript, files, unused);
  std::vector<Message> messages = transcript.take();
  // No template knows a developer, so one that opens the conversation is joined to the system.
  for (std::size_t i = 0; i < list.value.size() && role_in(list.item(i)["role"]) == "system"; ++i) {
    if (lowercase(trim(list.item(i)["role"].text())) == "developer") join_opening_system_messages(messages);
  }
  return messages;
}

std::vector<Part> read_content(const Field& content, FileReader& files, UnusedFields& unused) {
  Message message;
  ContentReader(files, unused).read(content, message);
  return std::move(message.content);
}

}  // namespace foveal::api::openai
