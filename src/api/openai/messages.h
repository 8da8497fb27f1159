#pragma once

#include "api/transcript.h"
#include "api/unused_fields.h"

namespace foveal::api::openai {

/// Reads a list of chat messages, and the files that they name.
std::vector<Message> read_messages(const Field& list, const MediaOpener& open, UnusedFields& unused);

/// Reads a message's content, which is a string or a list of parts.
std::vector<Part> read_content(const Field& content, FileReader& files, UnusedFields& unused);

}  // namespace foveal::api::openai
