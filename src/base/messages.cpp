#include "base/messages.h"

#include <algorithm>
#include <span>

namespace foveal {

std::string joined_text(const Message& message) {
  std::string joined;
  for (const Part& part : message.content) {
    if (const auto* text = std::get_if<std::string>(&part)) joined += *text;
  }
  return joined;
}

bool is_empty(const Message& message) {
  return message.tool_calls.empty() && std::ranges::all_of(message.content, [](const Part& part) {
           return std::holds_alternative<std::string>(part) && std::get<std::string>(part).empty();
         });
}

void join_opening_system_messages(std::vector<Message>& messages) {
  const auto end = std::ranges::find_if(messages, [](const Message& message) { return message.role != "system"; });
  if (end == messages.begin()) return;
  std::vector<Part>& joined = messages.front().content;
  for (Message& later : std::span(messages.begin() + 1, end)) {
    joined.emplace_back("\n\n");
    std::ranges::move(later.content, std::back_inserter(joined));
  }
  messages.erase(messages.begin() + 1, end);
}

}  // namespace foveal
