// Builds a prompt for each request in a JSON list on stdin, and prints a line of JSON for each.
// The patches of request N's spans go to OUT/N as float32, and their mel frames to OUT/N.mel.
//
//   prompt_probe MODEL OUT < requests.json

#include <fstream>
#include <iostream>

#include "base/json.h"
#include "families/registry.h"
#include "foveal/error.h"
#include "platform/folder_files.h"
#include "platform/json_file.h"
#include "prompt/builder.h"
#include "text/tokenizer.h"

namespace foveal {
namespace {

/// Reads a message in the form that transformers takes.
Message read_message(const Json& json) {
  Message message{json.at("role")};
  for (const Json& part : json.at("content")) {
    if (part.is_object() && part.contains("path")) {
      message.content.emplace_back(Media::from_file(part["path"].get<std::string>()));
    } else {
      message.content.emplace_back((part.is_string() ? part : part.at("text")).get<std::string>());
    }
  }
  if (json.contains("reasoning_content")) message.reasoning_content = json["reasoning_content"].get<std::string>();
  for (const Json& call : json.value("tool_calls", Json::array())) {
    message.tool_calls.push_back({call.at("function").at("name"), call.at("function").at("arguments").dump()});
  }
  return message;
}

Request read_request(const Json& json) {
  Request request{.raw = json.value("raw", false), .max_image_tokens = json.value("max_image_tokens", 0)};
  if (json.contains("think")) request.think = json["think"].get<bool>();
  if (json.contains("fps")) request.clips.fps = json["fps"].get<double>();
  if (json.contains("max_frames")) request.clips.max_frames = json["max_frames"].get<int>();
  if (json.contains("end")) request.clips.end = json["end"].get<double>();
  request.clips.start = json.value("start", 0.0);
  request.clips.max_video_tokens = json.value("max_video_tokens", 0);
  for (const Json& message : json.at("messages")) request.messages.push_back(read_message(message));
  return request;
}

Json describe(const Prompt& prompt, const std::string& patches_path) {
  Json json = {{"ids", prompt.tokens}, {"next_position", prompt.next_position}, {"notices", prompt.notices}};
  json["spans"] = json["media"] = Json::array();
  for (const Position& position : prompt.positions) {
    json["positions"].push_back({position.time, position.row, position.column});
  }
  for (const MediaInfo& media : prompt.media) {
    json["media"].push_back({media.source_width, media.source_height, media.width, media.height, media.tokens});
  }
  std::ofstream out(patches_path, std::ios::binary);
  std::ofstream mel_out(patches_path + ".mel", std::ios::binary);
  for (const MediaSpan& span : prompt.spans) {
    const EncoderInput input = span.cut();
    const auto* patches = std::get_if<Patches>(&input);
    const std::span<const float> values = values_of(input);
    (patches != nullptr ? out : mel_out)
        .write(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
    Json& described = json["spans"].emplace_back(Json{{"offset", span.offset()}, {"tokens", span.tokens}});
    if (patches != nullptr) described["grid"] = {patches->grid_rows, patches->grid_columns};
  }
  return json;
}

void run(const std::string& model, const std::string& out) {
  const FolderFiles files(model);
  const Tokenizer tokenizer(files);
  const Settings config = files.settings("config.json");
  const Family& family = family_of(config);
  const PromptBuilder builder(files, load_processor(family, family.read_config(config), files, tokenizer),
                              family.answer_format, tokenizer);
  int count = 0;
  for (const Json& request : read_json("/dev/stdin")) {
    const std::string patches_path = out + "/" + std::to_string(count++);
    try {
      std::cout << describe(builder.build(read_request(request), 1 << 20), patches_path) << '\n';
    } catch (const InputError& error) {
      std::cout << Json{{"refusal", error.what()}} << '\n';
    }
  }
}

}  // namespace
}  // namespace foveal

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  foveal::run(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
