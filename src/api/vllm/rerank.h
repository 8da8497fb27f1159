#pragma once

#include "api/call.h"

namespace foveal::api::vllm {

/// A `CallReader` for /v1/rerank, whose form vLLM shares with Jina and Cohere.
std::unique_ptr<Call> read_rerank_call(const Json& body, const Request& defaults, const MediaOpener& open);

}  // namespace foveal::api::vllm
