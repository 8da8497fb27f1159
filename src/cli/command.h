#pragma once

#include <functional>

#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/values.h"

namespace foveal {

/// What it means to give an option more than once.
enum class Repeat { kRefused, kLast, kEach };

struct CommandOption {
  std::string name;  ///< Such as "-p,--prompt", or "MODEL" for a word that is known by its place.
  const char* kind;  ///< Stands for the value in the help. Null if it takes none.
  const char* help;
  const char* heading;
  std::function<void(const std::string&)> take;
  Repeat repeat = Repeat::kRefused;
  bool is_required = false;
};

/// Declares one of the program's commands: its help, its options, and the function that does it.
struct Command {
  /// Gives the exit status, or throws.
  using Run = int (*)(const Arguments&, Console&);

  /// The options that follow are listed under this.
  void heading(const char* title) { last_heading = title; }

  CommandOption& text(std::string option, const char* kind, const char* help,
                      std::function<void(const std::string&)> take, Repeat repeat = Repeat::kRefused);
  void text(std::string option, const char* kind, const char* help, std::optional<std::string>& target);
  void flag(std::string option, const char* help, std::function<void()> set);
  void flag(std::string option, const char* help, bool& target);

  template <class T>
  void list(const char* option, const char* kind, const char* help, std::vector<T>& target) {
    const auto add = [option, &target](const std::string& value) {
      if (trim(value).empty()) refuse("{} is empty", option);
      target.emplace_back(value);
    };
    text(option, kind, help, add, Repeat::kEach);
  }

  template <class T, class Target>
  void number(const std::string& option, const char* help, Target& target, Range<T> range) {
    const auto set = [option, range, &target](const std::string& value) {
      target = parse_number(option, value, range);
    };
    text(option, std::is_integral_v<T> ? "N" : "X", help, set, Repeat::kLast);
  }

  const char* name;
  const char* summary;
  const char* example;
  Run run;
  /// Then the processes after the first that `mpirun` starts only serve as ranks.
  bool loads_model = false;
  /// Then it has no options, and finds all that follows its name in `Arguments::words`.
  bool reads_own_words = false;
  /// Sets the defaults that differ for this command, before its options are read.
  std::function<void()> set_defaults = [] {};

  std::vector<CommandOption> options;
  const char* last_heading = "Options";
};

}  // namespace foveal
