#include <fmt/format.h>
#include <unistd.h>

#include "api/media_url.h"
#include "base/error.h"
#include "base/json.h"
#include "base/units.h"
#include "cli/messages_file.h"
#include "cli/typed_text.h"
#include "media/decode.h"
#include "platform/file.h"
#include "platform/writable_file.h"
#include "text/utf8.h"

namespace foveal {
namespace {

std::string data_url_of(const Media& file) {
  const std::string bytes = file.path.empty() ? *file.bytes : read_file(file.path);
  if (std::ssize(bytes) > kMaxTextBytes) refuse("{} is too large for a messages file", file.name);
  return "data:application/octet-stream;base64," + api::base64_of(bytes);
}

Json saved_picture(const Media& file) {
  Json saved = {{"url", data_url_of(file)}};
  if (file.low_detail) saved["detail"] = "low";
  return saved;
}

Json saved_part(const Part& part) {
  if (const auto* text = std::get_if<std::string>(&part)) return {{"type", "text"}, {"text", *text}};
  const auto& file = std::get<Media>(part);
  if (!file.frames.empty()) {
    Json frames = Json::array();
    for (const Media& frame : file.frames) frames.push_back(saved_picture(frame));
    return {{"type", "video"}, {"video", std::move(frames)}, {"fps", file.frame_rate}};
  }
  if (!file.path.empty() && !is_pdf(file)) {
    require_utf8(file.path.string(), "the path of " + file.name);
    return {{"type", "video_url"}, {"video_url", {{"url", file.path.string()}}}};
  }
  if (file.low_detail) return {{"type", "image_url"}, {"image_url", saved_picture(file)}};
  Json saved = {{"filename", file.name}};
  if (!file.pages.empty()) saved["pages"] = typed_pages(file.pages);
  saved["file_data"] = data_url_of(file);
  return {{"type", "file"}, {"file", std::move(saved)}};
}

Json saved_message(const Message& message) {
  Json content = Json::array();
  for (const Part& part : message.content) content.push_back(saved_part(part));
  const bool is_one_text = content.size() == 1 && content[0].contains("text");
  Json saved = {{"role", message.role}, {"content", is_one_text ? std::move(content[0]["text"]) : std::move(content)}};
  if (message.reasoning_content) saved["reasoning_content"] = *message.reasoning_content;
  for (const ToolCall& call : message.tool_calls) {
    saved["tool_calls"].push_back(
        {{"type", "function"}, {"function", {{"name", call.name}, {"arguments", call.arguments}}}});
  }
  return saved;
}

std::error_code replace_whole_file(const std::filesystem::path& path, std::string_view text) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path target = fs::weakly_canonical(path, error);
  if (error) return error;
  const fs::path partial = target.parent_path() / fmt::format(".foveal-{}.partial", getpid());
  WritableFile file;
  error = file.create(partial);
  if (error) return error;
  std::error_code ignored;
  if (const fs::file_status old = fs::status(target, ignored); fs::exists(old)) {
    fs::permissions(partial, old.permissions(), ignored);
  }
  error = file.append(text);
  if (!error) error = file.sync();
  if (!error) fs::rename(partial, target, error);
  if (error) fs::remove(partial, ignored);
  return error;
}

}  // namespace

void write_messages_file(const std::filesystem::path& path, const std::vector<Message>& messages) {
  Json list = Json::array();
  for (const Message& message : messages) list.push_back(saved_message(message));
  // Only a file's name can be other than UTF-8, and it serves only in notices.
  const std::string text = list.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
  if (std::ssize(text) > kMaxTextBytes) {
    refuse("the conversation takes {} with its files, and a messages file holds only {}",
           format_bytes(std::ssize(text)), format_bytes(kMaxTextBytes));
  }
  if (const std::error_code error = replace_whole_file(path, text)) {
    refuse("cannot write {}: {}; give another path", path.string(), error.message());
  }
}

}  // namespace foveal
