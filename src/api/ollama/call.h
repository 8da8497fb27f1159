#pragma once

#include "api/call.h"
#include "base/units.h"

namespace foveal::api::ollama {

/// A call to /api/chat or /api/generate. One that has no prompt only loads the model, or unloads it.
struct Call : api::Call {
  std::unique_ptr<api::Reply> start_reply(const ServedModel& served) const override;

  bool is_chat = true;
  Stopwatch since_arrival;
};

// Each of these is a `CallReader`.

std::unique_ptr<Call> read_chat_call(const Json& body, const Request& defaults, const MediaOpener& open);
std::unique_ptr<Call> read_generate_call(const Json& body, const Request& defaults, const MediaOpener& open);

}  // namespace foveal::api::ollama
