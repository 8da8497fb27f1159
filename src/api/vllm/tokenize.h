#pragma once

#include "api/call.h"

namespace foveal::api::vllm {

// Each of these is a `CallReader`.

std::unique_ptr<Call> read_tokenize_call(const Json& body, const Request& defaults, const MediaOpener& open);
std::unique_ptr<Call> read_detokenize_call(const Json& body, const Request& defaults, const MediaOpener& open);

}  // namespace foveal::api::vllm
