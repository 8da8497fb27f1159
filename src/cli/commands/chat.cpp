#include <algorithm>
#include <utility>

#include "base/error.h"
#include "cli/answer.h"
#include "cli/commands/commands.h"
#include "cli/inputs.h"
#include "cli/interrupt.h"
#include "cli/line_reader.h"
#include "cli/load.h"
#include "cli/options/options.h"
#include "cli/report.h"
#include "cli/typed_text.h"
#include "text/text_file.h"

namespace foveal {
namespace {

constexpr std::string_view kFence = R"(""")";
constexpr std::string_view kHelp =
    "/attach FILE  Send an image, a PDF, a video or sound with the next message\n"
    "/clear        Start over\n"
    "/help         Show this help\n"
    "/exit         Leave, as Ctrl-D does\n"
    "\"\"\"           On a line of its own, starts or ends a message of several lines\n"
    "Ctrl-C stops an answer or clears the line.\n";

/// The command that the line starts with, in lowercase. A path is no command, nor is Qwen3's own switch /think.
std::string command_in(std::string_view line) {
  std::string word = lowercase(line.substr(0, line.find_first_of(" \t")));
  const bool is_command = word.size() > 1 && word[0] == '/' && word != "/think" &&
                          word.find_first_not_of("abcdefghijklmnopqrstuvwxyz?", 1) == std::string::npos;
  return is_command ? word : std::string();
}

class Chat {
 public:
  Chat(Engine& engine, Console& console, Speller speller, Request opening, std::vector<Part> attachments)
      : engine_(engine),
        console_(console),
        speller_(std::move(speller)),
        opening_(opening),
        so_far_(std::move(opening)),
        attachments_(std::move(attachments)) {}

  /// Gives the exit status of the last line that failed.
  int run(LineReader& reader) {
    int status = 0;
    for (std::string line; !is_over_;) {
      const LineReader::Outcome outcome = reader.read(block_ ? ". " : "> ", line);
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

 private:
  void take(std::string line) {
    const std::string_view trimmed = trim(line);
    if (trimmed == kFence) {
      if (const std::optional<std::string> lines = std::exchange(block_, std::nullopt)) return send(*lines);
      block_.emplace();
    } else if (block_) {
      *block_ += line;
    } else if (const std::string command = command_in(trimmed); !command.empty()) {
      obey(command, trimmed.substr(command.size()));
    } else {
      send(std::move(line));
    }
  }

  void obey(const std::string& command, std::string_view rest) {
    if (command == "/attach") return attach(typed_paths(rest));
    if (command == "/help" || command == "/?") return console_.print(kHelp);
    if (command != "/clear" && command != "/exit" && command != "/quit" && command != "/bye") {
      refuse("{} is not a command; /help lists them, and a message between lines of {} may start with /", command,
             kFence);
    }
    if (!rest.empty()) refuse("{} takes nothing after it; put it on a line of its own", command);
    if (command == "/clear") return clear();
    is_over_ = true;
  }

  void attach(const std::vector<std::string>& paths) {
    if (paths.empty()) refuse("/attach needs a file, as in /attach photo.jpg");
    for (const std::string& path : paths) speller_.keep(path);
    std::ranges::move(read_files(paths), std::back_inserter(attachments_));
    for (const std::string& path : paths) console_.status(fmt::format("Attached {} to the next message", path));
  }

  void clear() {
    so_far_ = opening_;
    attachments_.clear();
    console_.status("Started over");
  }

  /// The conversation grows only by a turn that got an answer.
  void send(std::string text) {
    if (trim(text).empty()) return;
    text.erase(text.find_last_not_of('\n') + 1);
    const bool has_files = !attachments_.empty();
    Request request = so_far_;
    request.messages.push_back({.role = "user", .content = std::exchange(attachments_, {})});
    request.messages.back().content.emplace_back(std::move(text));

    Result result = ask(request, has_files);
    if (result.finish_reason == FinishReason::kCancelled && result.text.empty()) {
      return console_.notice(has_files ? "the message and its files were withdrawn" : "the message was withdrawn");
    }
    show_timings(result, console_);
    request.messages.push_back({.role = "assistant", .content = {std::move(result.text)}});
    so_far_ = std::move(request);
  }

  Result ask(const Request& request, bool has_files) {
    try {
      InterruptibleRequest running(engine_, request, decoding_bar(console_));
      return follow(running.stream(), speller_, console_, true);
    } catch (const InputError& error) {
      const bool has_turns = so_far_.messages.size() > opening_.messages.size();
      refuse("{} (the message {} dropped{})", error.what(), has_files ? "and its files were" : "was",
             has_turns ? "; /clear starts over" : "");
    }
  }

  Engine& engine_;
  Console& console_;
  Speller speller_;
  Request opening_;
  Request so_far_;
  std::vector<Part> attachments_;
  std::optional<std::string> block_;  ///< The lines since an opening fence.
  bool is_over_ = false;
};

int chat_command(const Arguments& arguments, Console& console) {
  Conversation conversation = read_opening(arguments);
  for (const std::string& notice : conversation.notices) console.notice(notice);
  Request opening = arguments.request;
  opening.messages = std::move(conversation.messages);
  std::vector<Part> attachments = read_files(arguments.files);

  LineReader reader;
  LoadedModel model = load_model(arguments, console);
  if (reader.is_interactive()) {
    catch_interrupts();
    console.status("Type a message, /attach FILE or /help. Ctrl-D leaves.");
  }
  const int status =
      Chat(model.engine, console, arguments.speller, std::move(opening), std::move(attachments)).run(reader);
  // A person has seen each error and gone on. A script learns of one only from the status.
  return reader.is_interactive() ? 0 : status;
}

}  // namespace

Command declare_chat(Arguments& to) {
  Command command{.name = "chat",
                  .summary = "Hold a conversation; /help lists its commands",
                  .example = "foveal chat Qwen/Qwen3-VL-2B-Instruct photo.jpg",
                  .run = chat_command,
                  .loads_model = true};
  add_model(command, to);
  add_files(command, to, "Images, PDFs, videos and sound to attach to the first message");
  command.set_defaults = [&] { to.engine = {.tensor_parallel = to.engine.tensor_parallel}; };
  command.heading("The conversation");
  add_conversation_options(command, to);
  add_engine_options(command, to);
  add_cache_options(command, to.engine);
  add_media_options(command, to.request);
  add_sampling_options(command, to.request.sampling);
  add_output_options(command, to);
  return command;
}

}  // namespace foveal
