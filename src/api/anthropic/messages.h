#pragma once

#include "api/transcript.h"
#include "api/unused_fields.h"

namespace foveal::api::anthropic {

/// Reads a body's `system` and `messages`, and the files that they hold.
std::vector<Message> read_messages(const Field& body, const MediaOpener& open, UnusedFields& unused);

}  // namespace foveal::api::anthropic
