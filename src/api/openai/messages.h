#pragma once

#include "api/field.h"
#include "api/media_url.h"

namespace foveal::api::openai {

/// Reads a list of chat messages, and the files that they name.
std::vector<Message> read_messages(const Field& list, const MediaOpener& open, UnusedFields& unused);

}  // namespace foveal::api::openai
