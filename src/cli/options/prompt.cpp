#include "cli/options/options.h"

namespace foveal {
namespace {

void check_effort(std::optional<bool> think, const std::string& level) {
  if (level.empty() || think != (level == "none")) return;
  refuse("--reasoning-effort {} and {} contradict each other; give one", level,
         think == true ? "--think" : "--no-think");
}

}  // namespace

void add_think_options(Command& command, Arguments& to) {
  const auto set_think = [&](bool think) {
    if (to.request.think == !think) refuse("--think and --no-think contradict each other; give one");
    check_effort(think, to.request.reasoning_effort);
    to.request.think = think;
  };
  command.flag("--think", "Let the model reason before it answers", [=] { set_think(true); });
  command.flag("--no-think", "Have it answer at once", [=] { set_think(false); });
  command.text("--reasoning-effort", "LEVEL", "How long it reasons: none, low, medium, high or xhigh",
               [&](const std::string& level) {
                 if (level.empty())
                   refuse("--reasoning-effort is empty; give a level such as low, or leave the option out");
                 check_effort(to.request.think, level);
                 to.request.reasoning_effort = level;
               });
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

void add_show_schema_option(Command& command, Arguments& to) {
  command.flag("--show-schema", "Show the model the schema of a chat request's response_format", to.show_schema);
}

void add_retrieval_options(Command& command, Arguments& to) {
  command.heading("Embedding");
  command.number<int>("--dimensions", "Keep only the first so many values (default: all)", to.embed.dimensions, {1});
  command.flag("--query", "It is a search query, and gets the model's instruction for those", to.embed.is_query);
  command.text("--instruction", "TEXT", "Says what is being searched for", to.instruction);
  command.flag("--truncate", "Cut a text that is longer than the context, rather than refuse it", to.truncate);
}

}  // namespace foveal
