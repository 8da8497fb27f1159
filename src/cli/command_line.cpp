// The only file that includes CLI11, which is slow to compile.

#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <span>

#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/load.h"
#include "cli/own_shard.h"
#include "foveal/ranks.h"

namespace foveal {
namespace {

void add_option(CLI::App& app, const CommandOption& option) {
  if (option.kind == nullptr) {
    app.add_flag_callback(option.name, [&option] { option.take({}); }, option.help)->group(option.heading);
    return;
  }
  const CLI::callback_t take_each = [&option, &app, index = app.get_options().size()](const CLI::results_t& values) {
    // Newer versions of CLI11 add a marker of their own after the value `{}`.
    const std::size_t given = std::min(values.size(), app.get_options()[index]->count());
    for (const std::string& value : std::span(values).first(given)) option.take(value);
    return true;
  };
  CLI::Option& added = *app.add_option(option.name, take_each, option.help);
  added.type_name(option.kind)->group(option.heading)->required(option.is_required);
  if (option.repeat == Repeat::kLast) added.take_last();
  if (option.repeat != Repeat::kEach) return;
  if (added.get_positional()) {
    added.expected(0, -1)->allow_extra_args();
  } else {
    added.take_all();
  }
}

void add_command(CLI::App& program, const Command& command) {
  CLI::App& app = *program.add_subcommand(command.name, command.summary);
  app.group("Commands");
  app.preparse_callback([&command](std::size_t /*words*/) { command.set_defaults(); });
  for (const CommandOption& option : command.options) add_option(app, option);
}

void set_up_help(CLI::App& program) {
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  program.get_formatter()->label("Positionals", "Arguments");
  program.get_formatter()->label("REQUIRED", "");
  program.set_help_flag("-h,--help", "Show this help");
  program.set_version_flag("--version", "foveal " FOVEAL_VERSION, "Show the version");
}

/// CLI11 would wrap an example, which then could not be pasted.
std::string help_of(const CLI::App& program, const Command* chosen) {
  std::string help = program.help();
  help.erase(help.find_last_not_of('\n') + 1);
  if (chosen != nullptr) return fmt::format("{}\n\nExample:\n  {}\n", help, chosen->example);
  return help +
         "\n\nExample:\n  foveal run HuggingFaceTB/SmolVLM-256M-Instruct photo.jpg -p \"What is this?\"\n\n"
         "`foveal COMMAND --help` lists a command's options.\n";
}

[[noreturn]] void refuse_usage(const CLI::App& program, const CLI::ParseError& error) {
  const std::vector<CLI::App*> chosen = program.get_subcommands();
  const std::vector<std::string> extra = program.remaining(true);
  if (chosen.empty() && !extra.empty()) refuse("'{}' is not a command; `foveal --help` lists them", extra.front());
  if (chosen.empty()) refuse("no command was given; `foveal --help` lists them");
  const std::string& name = chosen.front()->get_name();
  if (!extra.empty()) refuse("{} does not take '{}'; see `foveal {} --help`", name, extra.front(), name);
  const std::string_view cause = error.what();
  if (dynamic_cast<const CLI::ArgumentMismatch*>(&error) != nullptr) {
    refuse("{} takes exactly one value; see `foveal {} --help`", cause.substr(0, cause.find(':')), name);
  }
  refuse("{}; see `foveal {} --help`", cause, name);
}

/// Gives the command that the words choose, or null after writing the help or the version to `invocation`.
const Command* read_words(const std::vector<Command>& commands, std::span<const char* const> words,
                          Invocation& invocation) {
  const auto word = [&](std::size_t index) { return std::string_view(index < words.size() ? words[index] : ""); };
  const auto named = [&](std::string_view name) { return std::ranges::find(commands, name, &Command::name); };
  const bool asks_for_help = word(2) == "-h" || word(2) == "--help";
  if (const auto first = named(word(1)); first != commands.end() && first->reads_own_words && !asks_for_help) {
    first->set_defaults();
    invocation.arguments.words = {words.begin() + 2, words.end()};
    return &*first;
  }

  invocation.arguments.engine.tensor_parallel = describe_launch().ranks;
  CLI::App program("Answers questions about text, images, PDFs, video and sound, on a CPU.", "foveal");
  set_up_help(program);
  program.require_subcommand(1);
  for (const Command& command : commands) add_command(program, command);
  try {
    program.parse(static_cast<int>(words.size()), words.data());
    return &*named(program.get_subcommands().front()->get_name());
  } catch (const CLI::CallForHelp&) {
    const std::vector<CLI::App*> chosen = program.get_subcommands();
    invocation.text = help_of(program, chosen.empty() ? nullptr : &*named(chosen.front()->get_name()));
  } catch (const CLI::CallForVersion& version) {
    invocation.text = std::string(version.what()) + "\n";
  } catch (const CLI::ParseError& error) {
    refuse_usage(program, error);
  }
  return nullptr;
}

}  // namespace

Invocation parse_command_line(int argc, const char* const* argv) {
  const std::span words(argv, argv + argc);
  Invocation invocation;
  Arguments& arguments = invocation.arguments;
  std::vector<Command> commands;
  for (const auto declare : kCommands) commands.push_back(declare(arguments));
  const Command* chosen = read_words(commands, words, invocation);
  if (chosen == nullptr) return invocation;

  if (arguments.quiet && arguments.verbose) refuse("--quiet and --verbose contradict each other; give one");
  for (const char* word : words) arguments.speller.keep(word);
  if (arguments.tasks.contains(arguments.model) && arguments.models.size() == 1) {
    arguments.engine.task = arguments.tasks[arguments.model];
  }
  if (arguments.batch.finds_shard) take_own_shard(arguments);
  const bool is_rank =
      chosen->loads_model && !arguments.model.empty() && is_later_rank(arguments.engine.tensor_parallel);
  invocation.command = is_rank ? rank_command : chosen->run;
  return invocation;
}

}  // namespace foveal
