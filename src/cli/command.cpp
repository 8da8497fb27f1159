#include "cli/command.h"

namespace foveal {

CommandOption& Command::text(std::string option, const char* kind, const char* help,
                             std::function<void(const std::string&)> take, Repeat repeat) {
  return options.emplace_back(CommandOption{std::move(option), kind, help, last_heading, std::move(take), repeat});
}

void Command::text(std::string option, const char* kind, const char* help, std::optional<std::string>& target) {
  text(std::move(option), kind, help, [&target](const std::string& value) { target = value; });
}

void Command::flag(std::string option, const char* help, std::function<void()> set) {
  text(std::move(option), nullptr, help, [set = std::move(set)](const std::string& /*value*/) { set(); });
}

void Command::flag(std::string option, const char* help, bool& target) {
  flag(std::move(option), help, [&target] { target = true; });
}

}  // namespace foveal
