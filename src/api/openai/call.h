#pragma once

#include "api/call.h"
#include "media/recording/sound_file.h"

namespace foveal::api::openai {

/// A call to /v1/chat/completions or /v1/completions.
struct Call : api::Call {
  std::unique_ptr<api::Reply> start_reply(const ServedModel& served) const override;

  bool is_chat = true;
  bool include_usage = false;
  std::optional<SoundFormat> audio_format;  ///< If the answers are spoken.
};

// Each of these is a `CallReader`.

std::unique_ptr<Call> read_chat_call(const Json& body, const Request& defaults, const MediaOpener& open);
std::unique_ptr<Call> read_completion_call(const Json& body, const Request& defaults, const MediaOpener& open);

}  // namespace foveal::api::openai
