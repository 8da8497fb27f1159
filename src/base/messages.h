#pragma once

#include <string>
#include <vector>

#include "foveal/request.h"

namespace foveal {

/// A message's texts end to end, without its files.
std::string joined_text(const Message& message);

/// Whether it has no text, file or tool call.
bool is_empty(const Message& message);

/// Makes one of the system messages that a conversation starts with, with a blank line between their texts.
void join_opening_system_messages(std::vector<Message>& messages);

/// Whether a schema, choices or a pattern bind the answer.
inline bool binds_answer(const Request& request) {
  return !request.schema.empty() || !request.choices.empty() || !request.pattern.empty();
}

}  // namespace foveal
