#include <utility>

#include "cli/chat/session.h"
#include "cli/commands/commands.h"
#include "cli/inputs.h"
#include "cli/interrupt.h"
#include "cli/line_reader.h"
#include "cli/load.h"
#include "cli/options/options.h"

namespace foveal {
namespace {

int chat_command(const Arguments& arguments, Console& console) {
  Conversation conversation = read_opening(arguments);
  for (const std::string& notice : conversation.notices) console.notice(notice);
  std::vector<Part> attachments = read_files(arguments.files);

  LineReader reader;
  LoadedModel model = load_model(arguments, console);
  if (reader.is_interactive()) {
    catch_interrupts();
    console.status("Type a message, /attach FILE or /help. Ctrl-D leaves.");
  }
  const int status =
      ChatSession(model.engine, console, arguments, std::move(conversation.messages), std::move(attachments))
          .run(reader);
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
