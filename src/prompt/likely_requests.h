#pragma once

#include <vector>

#include "foveal/request.h"

namespace foveal {

/// Requests of the kinds that often follow this one: its next turn, and another question after the same system turn.
/// Where their prompts part from this one's is where a model's state is worth keeping. Each starts with some of this
/// request's messages, and adds no file.
std::vector<Request> likely_next_requests(const Request& request);

}  // namespace foveal
