#pragma once

#include "prompt/attachments/attachment.h"

namespace foveal {

/// Refuses a request that is empty or whose options make no sense.
void check_request(const Request& request);

/// Refuses a picture that is past the request's own limit.
void check_source_pixels(const std::string& name, Size size, const Request& request);

/// Refuses a text that would take long to tokenise, only to prove far too long.
void check_text_size(std::int64_t bytes, int context);
std::int64_t most_text_bytes(int context);

/// Likewise for far too many messages.
void check_message_count(const Request& request, int context);

/// Refuses a prompt that leaves no room for an answer, naming the options that would shorten it.
void check_room(const TokenCounts& prompt, int context);

}  // namespace foveal
