#pragma once

#include "api/call.h"

namespace foveal::api::ollama {

// Each of these is a `CallReader`.

/// For /api/embed.
std::unique_ptr<api::Call> read_embed_call(const Json& body, const Request& defaults, const MediaOpener& open);
/// For the older /api/embeddings, which takes one `prompt`.
std::unique_ptr<api::Call> read_embeddings_call(const Json& body, const Request& defaults, const MediaOpener& open);

}  // namespace foveal::api::ollama
