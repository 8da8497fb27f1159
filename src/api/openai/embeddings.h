#pragma once

#include "api/plain_call.h"
#include "api/transcript.h"
#include "api/unused_fields.h"

namespace foveal::api::openai {

/// A `CallReader` for /v1/embeddings.
std::unique_ptr<api::Call> read_embedding_call(const Json& body, const Request& defaults, const MediaOpener& open);

// Other routes that embed or rerank share these.

/// `own`, and the fields that `read_retrieval` reads.
std::vector<std::string_view> with_retrieval_fields(std::vector<std::string_view> own);
/// A request that has all but its passage. `retrieval` has the route's task and defaults.
Request read_retrieval(const Field& body, const Request& defaults, Retrieval retrieval, UnusedFields& unused);
Embed read_embed(const Field& body);

/// A string, a list of parts, an object that has those as its `content`, or one with a `text`, `image` or `video`.
std::vector<Part> read_passage(const Field& passage, FileReader& files, UnusedFields& unused);
/// Adds a request for each passage of the list, or for the one that stands in its place.
void add_passages(const Field& passages, const Request& request, FileReader& files, api::Call& call,
                  UnusedFields& unused);

}  // namespace foveal::api::openai
