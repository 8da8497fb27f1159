#include "cli/options/options.h"

namespace foveal {

void add_think_options(Command& command, Arguments& to) {
  const auto set_think = [&](bool think) {
    if (to.request.think == !think) refuse("--think and --no-think contradict each other; give one");
    to.request.think = think;
  };
  command.flag("--think", "Let the model reason before it answers", [=] { set_think(true); });
  command.flag("--no-think", "Have it answer at once", [=] { set_think(false); });
}

void add_conversation_options(Command& command, Arguments& to) {
  command.text("--system", "TEXT", "A system message", to.system);
  command.text("--messages", "FILE.json", "A conversation so far, as OpenAI messages", to.messages_file);
  add_think_options(command, to);
}

void add_schema_options(Command& command, Arguments& to) {
  command.text("--schema", "FILE.json", "A JSON Schema that the answer must fit", to.schema_file);
  command.flag("--hide-schema", "Do not show the model that schema", to.hide_schema);
}

}  // namespace foveal
