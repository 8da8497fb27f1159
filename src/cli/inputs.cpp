#include "cli/inputs.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/units.h"
#include "platform/file.h"
#include "text/schema/compile.h"
#include "text/text_file.h"

namespace foveal {
namespace {

/// Reads the descriptor itself: /dev/stdin cannot be opened when it is a socket, and rewinds a file.
std::string read_stdin() {
  std::string text;
  std::array<char, 1 << 16> buffer;
  while (const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) refuse("cannot read the prompt from stdin: {}; give it with -p TEXT", std::strerror(errno));
    text.append(buffer.data(), count);
    if (std::ssize(text) > kMaxTextBytes) {
      refuse("stdin is larger than the limit of {}; use a shorter prompt", format_bytes(kMaxTextBytes));
    }
  }
  return text;
}

}  // namespace

std::string read_prompt(const Arguments& arguments) {
  if (arguments.prompt && arguments.prompt != "-") {
    require_text(*arguments.prompt, "--prompt");
    return *arguments.prompt;
  }
  if (!arguments.prompt && arguments.messages_file) return {};
  if (!arguments.prompt && isatty(STDIN_FILENO) == 1) {
    refuse("there is no prompt; give one with -p TEXT or on stdin, or use `foveal chat`");
  }
  std::string text = clean_text(read_stdin(), "stdin");
  // `echo hi |` asks the same as `-p hi`. In a raw prompt, a last line end is a token that matters.
  if (!arguments.request.raw) text.erase(text.find_last_not_of('\n') + 1);
  return text;
}

std::vector<Part> read_files(const std::vector<std::string>& paths) {
  std::vector<Part> parts;
  parts.reserve(paths.size());
  for (const std::string& path : paths) parts.emplace_back(Media::from_file(path));
  return parts;
}

Conversation read_opening(const Arguments& arguments) {
  Conversation conversation = arguments.messages_file ? read_messages_file(*arguments.messages_file) : Conversation();
  if (!arguments.system) return conversation;
  require_text(*arguments.system, "--system");
  if (!conversation.messages.empty() && conversation.messages.front().role == "system") {
    refuse("--system would be a second system message, as the --messages file has one; drop either");
  }
  conversation.messages.insert(conversation.messages.begin(), {.role = "system", .content = {*arguments.system}});
  return conversation;
}

Conversation read_question(const Arguments& arguments) {
  if (arguments.request.raw && !arguments.request.reasoning_effort.empty()) {
    refuse("--raw skips the chat template, which --reasoning-effort needs; drop either");
  }
  if (arguments.request.raw && (arguments.system || arguments.messages_file || arguments.request.think)) {
    refuse("--raw skips the chat template, which --system, --messages, --think and --no-think need; drop either");
  }
  for (const std::string& file : arguments.files) {
    if (std::error_code missing;
        !arguments.prompt && file.find(' ') != std::string::npos && !std::filesystem::exists(file, missing)) {
      refuse("there is no file '{}'; check the path or, if that is the question, put -p before it", file);
    }
  }
  Conversation conversation = read_opening(arguments);
  Message question{.role = "user", .content = read_files(arguments.files)};
  if (std::string prompt = read_prompt(arguments); !prompt.empty()) question.content.emplace_back(std::move(prompt));
  if (!question.content.empty()) {
    conversation.messages.push_back(std::move(question));
  } else if (!arguments.messages_file) {
    refuse("the prompt is empty; give one with -p TEXT or on stdin");
  }
  return conversation;
}

void apply_schema(const Arguments& arguments, Request& request) {
  if (arguments.hide_schema && !arguments.schema_file) refuse("--hide-schema needs a --schema");
  if (!arguments.schema_file) return;
  const Json schema = parse_json(read_text_file(*arguments.schema_file), *arguments.schema_file);
  // OpenAI's wrappers have no keyword that would bind the answer.
  for (const char* wrapped : {"json_schema", "schema"}) {
    if (!schema.contains(wrapped) || schema.contains("properties")) continue;
    refuse("{} has its schema under '{}'; keep only the schema itself", *arguments.schema_file, wrapped);
  }
  schema::Grammar checked_before_loading;
  schema::compile(schema, checked_before_loading);
  request.schema = schema.dump();
  if (arguments.hide_schema || request.raw) return;
  if (std::ranges::count(request.messages, "user", &Message::role) == 0) {
    refuse("the schema is shown in a user's message; add one, or --hide-schema");
  }
  request.show_schema = true;
}

}  // namespace foveal
