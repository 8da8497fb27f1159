#include "cli/chat/session.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "cli/answer.h"
#include "cli/chat/attach.h"
#include "cli/chat/completion.h"
#include "cli/messages_file.h"
#include "cli/report.h"
#include "text/text_file.h"

namespace foveal {
namespace {

constexpr std::string_view kFence = R"(""")";
constexpr std::string_view kHelp =
    "/attach FILE     Send an image, a PDF, a video or sound with the next message\n"
    "                 --pages 1-3,7 takes only some pages of it\n"
    "/set             List the settings; /set NAME explains one\n"
    "/set NAME VALUE  Change one, as in /set temperature 0.7; the value default resets it\n"
    "/save FILE       Write the conversation, for --messages to read\n"
    "/clear           Start over\n"
    "/help            Show this help\n"
    "/exit            Leave, as Ctrl-D does\n"
    "\"\"\"              On a line of its own, starts or ends a message of several lines\n"
    "Tab completes commands, paths and settings. Ctrl-C stops an answer or clears the line.\n";

std::string_view first_word(std::string_view text) { return text.substr(0, text.find_first_of(kBlanks)); }

/// The command that the line starts with, in lowercase. A path is no command, nor is Qwen3's own switch /think.
std::string command_in(std::string_view line) {
  std::string word = lowercase(first_word(line));
  // Several lines were pasted, and are a message unless they can be a command's paths or text.
  if (line.find('\n') != std::string_view::npos && word != "/attach" && word != "/set") return {};
  const bool is_command = word.size() > 1 && word[0] == '/' && word != "/think" &&
                          word.find_first_not_of("abcdefghijklmnopqrstuvwxyz?", 1) == std::string::npos;
  return is_command ? word : std::string();
}

}  // namespace

ChatSession::ChatSession(Engine& engine, Console& console, const Arguments& arguments, std::vector<Message> opening,
                         std::vector<Part> attachments)
    : engine_(engine),
      console_(console),
      speller_(arguments.speller),
      opening_(arguments.request),
      attachments_(std::move(attachments)),
      own_file_(arguments.messages_file.value_or("")) {
  opening_.messages = std::move(opening);
}

int ChatSession::run(LineReader& reader) {
  const LineReader::Completer completer = std::bind_front(&ChatSession::complete, this);
  int status = 0;
  for (std::string line; !is_over_;) {
    const LineReader::Outcome outcome = reader.read(block_ ? ". " : "> ", completer, line);
    if (outcome == LineReader::Outcome::kEnd) break;
    if (outcome == LineReader::Outcome::kInterrupted) {
      block_.reset();
      continue;
    }
    try {
      take(clean_text(line, "the line"));
    } catch (const OutputError&) {
      throw;
    } catch (const std::exception& error) {
      console_.end_line();
      status = report_error(error, speller_, console_);
    }
  }
  if (block_) refuse("the input ended inside a message of several lines; close it with a line of {}", kFence);
  if (!attachments_.empty()) console_.notice("the attached files were not sent, as no message followed them");
  return status;
}

void ChatSession::take(std::string line) {
  const std::string_view trimmed = trim(line);
  if (block_) {
    // The fence may be typed below a pasted text.
    const std::size_t last_line = std::string_view(line).substr(0, line.size() - 1).rfind('\n') + 1;
    const bool closes = trim(std::string_view(line).substr(last_line)) == kFence;
    *block_ += closes ? line.substr(0, last_line) : line;
    if (closes) send(std::exchange(block_, std::nullopt).value_or(""));
  } else if (trimmed == kFence) {
    block_.emplace();
  } else if (const std::string command = command_in(trimmed); !command.empty()) {
    obey(command, trim(trimmed.substr(command.size())));
  } else {
    send(std::move(line));
  }
}

void ChatSession::obey(const std::string& command, std::string_view rest) {
  if (command == "/attach") return attach(rest);
  if (command == "/set") return set(rest);
  if (command == "/save") return save(rest);
  if (command == "/help" || command == "/?") return console_.print(kHelp);
  if (command != "/clear" && command != "/exit" && command != "/quit" && command != "/bye") {
    refuse("{} is not a command; /help lists them, and a message between lines of {} may start with /", command,
           kFence);
  }
  if (!rest.empty()) refuse("{} takes nothing after it; put it on a line of its own", command);
  if (command == "/clear") return clear();
  is_over_ = true;
}

std::optional<Completed> ChatSession::complete(std::string_view line) const {
  if (block_ || !line.starts_with('/')) return {};
  const std::string command = lowercase(first_word(line));
  if (command.size() == line.size()) {
    return complete_word(line, 0, {"/attach", "/clear", "/exit", "/help", "/save", "/set"});
  }
  const std::size_t rest = std::min(line.find_first_not_of(kBlanks, command.size()), line.size());
  if (command == "/set") return complete_word(line, rest, settings_.names());
  if (command == "/attach" || command == "/save") return complete_path(line, rest);
  return {};
}

void ChatSession::attach(std::string_view rest) {
  const PathsAndOptions typed = typed_paths_and_options(rest, kPagesOption);
  for (const std::string& path : typed.paths) speller_.keep(path);
  Attached attached = open_attached(typed, settings_, opening_.password);
  std::ranges::move(attached.parts, std::back_inserter(attachments_));
  for (const std::string& what : attached.descriptions) {
    console_.status(fmt::format("Attached {} to the next message", what));
  }
}

void ChatSession::set(std::string_view rest) {
  if (rest.empty()) return console_.print(settings_.table());
  const std::string_view name = first_word(rest.substr(0, rest.find('=')));
  std::string_view value = trim(rest.substr(name.size()));
  if (value.starts_with('=')) value = trim(value.substr(1));
  if (value.empty()) return console_.print(fmt::format("{}\n{}\n", settings_.describe(name), settings_.help(name)));
  settings_.set(name, value);
  console_.status(settings_.describe(name));
}

void ChatSession::save(std::string_view rest) {
  const PathsAndOptions typed = typed_paths_and_options(rest);
  for (const auto& [name, value] : typed.options) {
    if (name != "--force") refuse("/save does not take {}; its only option is --force", name);
  }
  if (typed.paths.size() > 1) refuse("/save takes one file; put quotes around a name with spaces");
  const std::filesystem::path path = typed.paths.empty() ? own_file_ : std::filesystem::path(typed.paths.front());
  if (path.empty()) refuse("/save needs a file, as in /save chat.json");
  speller_.keep(path.string());
  const std::vector<Message> messages = whole_request().messages;
  if (messages.empty()) refuse("there is nothing to save yet; send a message first");
  if (std::error_code missing; exists(path, missing)) {
    if (!is_regular_file(path, missing)) refuse("{} is not a plain file; give a name such as chat.json", path.string());
    if (typed.options.empty() && !equivalent(path, own_file_, missing)) {
      refuse("{} exists; give another name, or add --force to replace it", path.string());
    }
  }
  write_messages_file(path, messages);
  own_file_ = path;
  console_.status(fmt::format("Saved the messages, without the settings, to {}; --messages reads them", path.string()));
  if (!attachments_.empty()) console_.notice("the attached files were not saved, as no message has followed them");
}

void ChatSession::clear() {
  turns_.clear();
  said_.clear();
  attachments_.clear();
  own_file_.clear();
  console_.status("Started over");
}

Request ChatSession::whole_request() const {
  Request request = opening_;
  request.messages.insert(request.messages.end(), turns_.begin(), turns_.end());
  return request;
}

/// The conversation grows only by a turn that got an answer.
void ChatSession::send(std::string text) {
  if (trim(text).empty()) return;
  text.erase(text.find_last_not_of('\n') + 1);
  const bool has_files = !attachments_.empty();
  Request request = whole_request();
  request.messages.push_back({.role = "user", .content = std::exchange(attachments_, {})});
  request.messages.back().content.emplace_back(std::move(text));

  ChatTurn turn;
  try {
    turn = take_turn(engine_, request, said_, speller_, console_);
  } catch (const InputError& error) {
    refuse("{} (the message {} dropped{})", error.what(), has_files ? "and its files were" : "was",
           turns_.empty() ? "" : "; /clear starts over");
  }
  if (turn.result.finish_reason == FinishReason::kCancelled && turn.result.text.empty()) {
    return console_.notice(has_files ? "the message and its files were withdrawn" : "the message was withdrawn");
  }
  show_timings(turn.result, console_);
  said_ = std::move(turn.notices);
  turns_.push_back(std::move(request.messages.back()));
  turns_.push_back({.role = "assistant", .content = {std::move(turn.result.text)}});
}

}  // namespace foveal
