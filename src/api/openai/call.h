#pragma once

#include <optional>

#include "api/openai/messages.h"

namespace foveal::openai {

/// The body of a call to /v1/chat/completions or /v1/completions, as the engine's requests.
struct Call {
  int answers() const { return choices * static_cast<int>(prompts.size()); }

  bool is_chat = true;
  std::optional<std::string> model;
  std::vector<Request> prompts;
  int choices = 1;  ///< For each prompt.
  bool stream = false;
  bool include_usage = false;
  std::vector<std::string> notices;
};

/// `defaults` holds for whatever the body leaves open.
Call read_chat_call(const Json& body, const Request& defaults, const MediaOpener& open);
Call read_completion_call(const Json& body, const Request& defaults);

}  // namespace foveal::openai
