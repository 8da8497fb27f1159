#include "api/ollama/embed.h"

#include "api/ollama/options.h"
#include "api/ollama/reply.h"
#include "api/openai/embeddings.h"
#include "api/result_json.h"

namespace foveal::api::ollama {
namespace {

Json write_vectors(Stopwatch since_arrival, const PlainCall::Outcome& outcome) {
  Json embeddings = Json::array();
  for (const Result& result : outcome.results) embeddings.push_back(embedding_of(result));
  return {{"model", outcome.model.name},
          {"embeddings", std::move(embeddings)},
          {"total_duration", nanoseconds_of(since_arrival.milliseconds())},
          {"prompt_eval_count", outcome.usage.prompt_tokens}};
}

Json write_vector(const PlainCall::Outcome& outcome) {
  return {{"embedding", outcome.results.empty() ? Json::array() : embedding_of(outcome.results.front())}};
}

/// With no input, the call only loads the model.
std::unique_ptr<api::Call> read_inputs(std::unique_ptr<PlainCall> call, const Field& body, std::string_view key,
                                       const Request& defaults, const MediaOpener& open) {
  UnusedFields unused(UnusedFields::Lacking::kRefused);
  unused.allow_only(body, openai::with_retrieval_fields({key, "dimensions", "input_type", "options", "keep_alive"}));
  call->keep_alive_s = read_keep_alive(body["keep_alive"]);
  const Request request =
      openai::read_retrieval(body, defaults, {.task = openai::read_embed(body), .truncate = true}, unused);
  FileReader files(open);
  const Field input = body[key];
  if (input.value.is_string() ? !input.text().empty() : bool{input})
    openai::add_passages(input, request, files, *call, unused);
  unused.report_to(*call);
  return call;
}

}  // namespace

std::unique_ptr<api::Call> read_embed_call(const Json& json, const Request& defaults, const MediaOpener& open) {
  const Field body{json, ""};
  auto call = std::make_unique<PlainCall>(api::Call::Work::kEmbed, body, std::bind_front(write_vectors, Stopwatch()));
  return read_inputs(std::move(call), body, "input", defaults, open);
}

std::unique_ptr<api::Call> read_embeddings_call(const Json& json, const Request& defaults, const MediaOpener& open) {
  const Field body{json, ""};
  if (body["prompt"].value.is_array()) body["prompt"].must_be("a string");
  return read_inputs(std::make_unique<PlainCall>(api::Call::Work::kEmbed, body, write_vector), body, "prompt", defaults,
                     open);
}

}  // namespace foveal::api::ollama
