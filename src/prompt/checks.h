#pragma once

#include "prompt/attachments/attachment.h"

namespace foveal {

/// Refuses a request that is empty or whose options make no sense.
void check_request(const Request& request);

/// Refuses a prompt that leaves no room for an answer, naming the options that would shorten it.
void check_room(const TokenCounts& prompt, int context);

}  // namespace foveal
