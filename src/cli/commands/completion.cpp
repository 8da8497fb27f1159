#include <fmt/ranges.h>

#include <ranges>

#include "base/error.h"
#include "cli/commands/commands.h"
#include "foveal/hub.h"

namespace foveal {
namespace {

std::vector<std::string> split_at(char mark, std::string_view text) {
  std::vector<std::string> words;
  for (const auto word : std::views::split(text, mark)) words.emplace_back(word.begin(), word.end());
  return words;
}

/// What a shell offers for one command.
struct Offers {
  struct Flag {
    std::vector<std::string> names;
    bool takes_value;
    std::vector<std::string> choices;  ///< Without any, a value is completed as a file.
    std::string help;
  };

  explicit Offers(const Command& command) : name(command.name), summary(command.summary) {
    for (const CommandOption& option : command.options) {
      const std::string_view kind = option.kind != nullptr ? option.kind : "";
      std::vector<std::string> choices = split_at('|', kind.substr(kind.find(']') + 1));
      if (choices.size() < 2) choices.clear();
      std::erase(choices, "MODEL");
      if (option.name.starts_with('-')) {
        flags.push_back({split_at(',', option.name), option.kind != nullptr, choices, option.help});
      }
      if (option.name == "MODEL") first_words = "models";
      if (option.name == "SHELL") first_words = "shells";
    }
    flags.push_back({{"-h", "--help"}, false, {}, "Show this help"});
  }

  std::string name;
  std::string summary;
  std::vector<Flag> flags;
  std::string first_words;  ///< `foveal completion` lists those of its first argument under this word.
};

std::vector<Offers> all_offers() {
  Arguments unused;
  std::vector<Offers> all;
  for (const auto declare : kCommands) all.emplace_back(declare(unused));
  return all;
}

/// In single quotes, as all three shells read them.
std::string shell_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

std::string bash_script() {
  std::string commands = "--help --version";
  std::string cases;
  for (const Offers& command : all_offers()) {
    commands += " " + command.name;
    const std::string separator = "|" + command.name + ",";
    std::string flags;
    for (const Offers::Flag& flag : command.flags) {
      flags += fmt::format(" {}", fmt::join(flag.names, " "));
      if (!flag.takes_value) continue;
      cases += fmt::format("    {0},{1}) words='{2}' ;;\n", command.name, fmt::join(flag.names, separator),
                           fmt::join(flag.choices, " "));
    }
    cases += fmt::format("    {},*) flags='{}' first={} ;;\n", command.name, flags, command.first_words);
  }
  // Bash breaks words at a colon, which a GGUF model's id has. So the word is taken from the line itself.
  return fmt::format(R"sh(_foveal() {{
  local line=${{COMP_LINE:0:COMP_POINT}} words= flags= first= typed
  local word=${{line##* }}
  read -ra typed <<<"${{line% *}}"
  case ${{typed[1]:-}},${{typed[-1]}} in
    ,*) words='{}' ;;
{}  esac
  if [[ $word == -* && $flags ]]; then
    words=$flags
  elif [[ $first && ${{#typed[@]}} == 2 ]]; then
    words=$(foveal completion "$first" 2>/dev/null)
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  [[ $COMP_WORDBREAKS != *:* ]] || COMPREPLY=("${{COMPREPLY[@]#"${{word%"${{word##*:}}"}}"}}")
}}
complete -o default -F _foveal foveal
)sh",
                     commands, cases);
}

std::string zsh_script() {
  std::string commands;
  std::string cases;
  for (const Offers& command : all_offers()) {
    commands += " " + shell_quoted(command.name + ":" + command.summary);
    cases += fmt::format("    {}) _arguments", command.name);
    for (const Offers::Flag& flag : command.flags) {
      std::string help;
      for (const char c : flag.help) help += c == '[' || c == ']' ? std::string{'\\', c} : std::string(1, c);
      const std::string values = flag.choices.empty() ? "_files" : fmt::format("({})", fmt::join(flag.choices, " "));
      for (const std::string& name : flag.names) {
        cases += " " + shell_quoted(fmt::format("*{}[{}]{}", name, help, flag.takes_value ? ":value:" + values : ""));
      }
    }
    if (!command.first_words.empty()) {
      cases += fmt::format(" '1:{0}:{{compadd -- $(foveal completion {0} 2>/dev/null); _files}}'", command.first_words);
    }
    cases += " '*:file:_files' ;;\n";
  }
  return fmt::format(R"sh(#compdef foveal
_foveal() {{
  local -a commands=({})
  ((CURRENT == 2)) && {{ _describe command commands; return }}
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _foveal ]]; then _foveal "$@"; else compdef _foveal foveal; fi
)sh",
                     commands, cases);
}

std::string fish_script() {
  std::string script;
  for (const Offers& command : all_offers()) {
    script += fmt::format("complete -c foveal -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
                          shell_quoted(command.summary));
    const std::string start = fmt::format("complete -c foveal -n '__fish_seen_subcommand_from {}'", command.name);
    if (!command.first_words.empty()) {
      script += fmt::format("{} -a '(foveal completion {} 2>/dev/null)'\n", start, command.first_words);
    }
    for (const Offers::Flag& flag : command.flags) {
      script += start;
      for (const std::string& name : flag.names) {
        script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      }
      if (flag.takes_value)
        script += flag.choices.empty() ? " -r" : fmt::format(" -x -a '{}'", fmt::join(flag.choices, " "));
      script += fmt::format(" -d {}\n", shell_quoted(flag.help));
    }
  }
  return script;
}

/// A shell may expand these words, so a folder in the cache with an odd name is left out.
std::string cached_model_lines() {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-:").find(c) != std::string::npos;
  };
  std::string lines;
  for (const CachedModel& model : list_cached_models()) {
    if (std::ranges::all_of(model.id, is_plain)) lines += model.id + "\n";
  }
  return lines;
}

int completion_command(const Arguments& arguments, Console& console) {
  const std::pair<std::string_view, std::string (*)()> texts[] = {
      {"bash", bash_script},
      {"zsh", zsh_script},
      {"fish", fish_script},
      // The scripts ask for these.
      {"models", cached_model_lines},
      {"shells", [] { return std::string("bash\nzsh\nfish\n"); }}};
  for (const auto& [word, text] : texts) {
    if (lowercase(arguments.shell) != word) continue;
    console.print(text());
    return 0;
  }
  refuse("there is no completion for '{}'; use bash, zsh or fish", arguments.shell);
}

}  // namespace

Command declare_completion(Arguments& to) {
  Command command{.name = "completion",
                  .summary = "Print the script with which a shell completes commands, options and models",
                  .example = "foveal completion bash",
                  .run = completion_command};
  command.text("SHELL", "", "bash, zsh or fish", [&](const std::string& value) { to.shell = value; }).is_required =
      true;
  return command;
}

}  // namespace foveal
