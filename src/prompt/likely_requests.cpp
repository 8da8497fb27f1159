#include "prompt/likely_requests.h"

#include <algorithm>

namespace foveal {

std::vector<Request> likely_next_requests(const Request& request) {
  // No real message is likely to start with this character.
  const std::vector<Part> other_text = {"\u2400"};

  Request next_turn = request;
  next_turn.continue_final_message = false;
  next_turn.messages.push_back({.role = "assistant", .content = other_text});
  next_turn.messages.push_back({.role = "user", .content = other_text});

  Request other_question = next_turn;
  std::vector<Message>& messages = other_question.messages;
  messages.erase(std::ranges::find_if(messages, [](const Message& message) { return message.role != "system"; }),
                 messages.end());
  messages.push_back({.role = "user", .content = other_text});
  return {next_turn, other_question};
}

}  // namespace foveal
