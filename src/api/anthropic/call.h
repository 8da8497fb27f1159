#pragma once

#include "api/call.h"

namespace foveal::api::anthropic {

// Each of these is a `CallReader`.

std::unique_ptr<Call> read_call(const Json& body, const Request& defaults, const MediaOpener& open);
std::unique_ptr<Call> read_count_call(const Json& body, const Request& defaults, const MediaOpener& open);

}  // namespace foveal::api::anthropic
