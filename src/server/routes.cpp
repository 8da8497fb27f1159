#include "server/routes.h"

#include <fmt/format.h>

#include "api/anthropic/call.h"
#include "api/anthropic/protocol.h"
#include "api/ollama/call.h"
#include "api/ollama/embed.h"
#include "api/ollama/models.h"
#include "api/ollama/protocol.h"
#include "api/openai/call.h"
#include "api/openai/embeddings.h"
#include "api/openai/models.h"
#include "api/openai/protocol.h"
#include "api/responses/protocol.h"
#include "api/vllm/rerank.h"
#include "api/vllm/tokenize.h"
#include "server/completion.h"
#include "server/page.h"
#include "server/status.h"
#include "server/stored_responses.h"
#include "server/transcription.h"

namespace foveal::server {
namespace {

const std::vector<Route>& route_table() {
  using namespace api;
  static const std::vector<Route> routes = {
      {"POST", "/v1/messages", anthropic::protocol(), completion_handler(anthropic::read_call)},
      {"POST", "/v1/messages/count_tokens", anthropic::protocol(), plain_handler(anthropic::read_count_call)},
      {"GET", "/v1/models", anthropic::protocol(), model_list_handler(anthropic::model_list), true, nullptr,
       anthropic::kVersionHeader},
      {"GET", "/v1/models/*", anthropic::protocol(), model_handler(anthropic::model_entry), true, nullptr,
       anthropic::kVersionHeader},

      {"POST", "/v1/chat/completions", openai::protocol(), completion_handler(openai::read_chat_call)},
      {"POST", "/v1/completions", openai::protocol(), completion_handler(openai::read_completion_call)},
      {"POST", "/v1/embeddings", openai::protocol(), plain_handler(openai::read_embedding_call)},
      {"POST", "/v1/audio/transcriptions", openai::protocol(), respond_with_transcription},
      {"GET", "/v1/models", openai::protocol(), model_list_handler(openai::model_list)},
      {"GET", "/v1/models/*", openai::protocol(), model_handler(openai::model_entry)},

      {"POST", "/v1/responses", responses::protocol(), create_response},
      {"POST", "/v1/responses/input_tokens", responses::protocol(), count_response_input},
      {"GET", "/v1/responses/*", responses::protocol(), retrieve_response},
      {"DELETE", "/v1/responses/*", responses::protocol(), delete_response},

      {"POST", "/v1/rerank", openai::protocol(), plain_handler(vllm::read_rerank_call)},
      {"POST", "/v2/rerank", openai::protocol(), plain_handler(vllm::read_rerank_call)},
      {"POST", "/rerank", openai::protocol(), plain_handler(vllm::read_rerank_call)},
      {"POST", "/tokenize", openai::protocol(), plain_handler(vllm::read_tokenize_call)},
      {"POST", "/detokenize", openai::protocol(), plain_handler(vllm::read_detokenize_call)},

      {"POST", "/api/chat", ollama::protocol(), completion_handler(ollama::read_chat_call)},
      {"POST", "/api/generate", ollama::protocol(), completion_handler(ollama::read_generate_call)},
      {"POST", "/api/embed", ollama::protocol(), plain_handler(ollama::read_embed_call)},
      {"POST", "/api/embeddings", ollama::protocol(), plain_handler(ollama::read_embeddings_call)},
      {"GET", "/api/tags", ollama::protocol(), model_list_handler(ollama::model_list)},
      {"GET", "/api/ps", ollama::protocol(), model_list_handler(ollama::loaded_list)},
      {"POST", "/api/show", ollama::protocol(), model_handler(ollama::shown_model_in, ollama::model_description)},
      {"GET", "/api/version", ollama::protocol(), constant_handler(ollama::version())},

      {"GET", "/metrics", default_protocol(), respond_with_metrics},
      {"GET", "/health", default_protocol(), respond_with_health, /*needs_key=*/false},
      {"GET", "/", default_protocol(), respond_with_page, /*needs_key=*/false, is_page_path},
  };
  return routes;
}

constexpr std::string_view kWildcard = "/*";
constexpr std::string_view kOllamaPaths = "/api/";

}  // namespace

const api::Protocol& default_protocol() { return api::openai::protocol(); }

const api::Protocol& protocol_near(const Connection& connection) {
  if (connection.path().starts_with(kOllamaPaths)) return api::ollama::protocol();
  return connection.header(api::anthropic::kVersionHeader) ? api::anthropic::protocol() : default_protocol();
}

void refuse_path(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  const std::string_view remedy =
      path.starts_with(kOllamaPaths)
          ? "a request cannot download, change or remove a model, which `foveal pull` and `foveal rm` do"
          : "the base URL ends in /v1 for OpenAI's clients, and at the port for Anthropic's and Ollama's";
  throw HttpError(404, "not_found", fmt::format("there is no {}; {}", path, remedy));
}

const Route* find_route(const Connection& connection) {
  const Route* found = nullptr;
  for (const Route& route : route_table()) {
    const bool lacks_header = !route.only_with_header.empty() && !connection.header(route.only_with_header);
    if (lacks_header || !route.matches(connection.path())) continue;
    if (route.takes(connection.method())) return &route;
    if (found == nullptr) found = &route;
  }
  return found;
}

std::string_view Route::label() const {
  return path.ends_with(kWildcard) ? path.substr(0, path.size() - kWildcard.size()) : path;
}

bool Route::matches(std::string_view asked_path) const {
  if (also_matches != nullptr && also_matches(asked_path)) return true;
  if (path.ends_with(kWildcard)) return !wildcard_in(asked_path).empty();
  if (asked_path.ends_with('/') && path != "/") asked_path.remove_suffix(1);
  return asked_path == path;
}

bool Route::takes(std::string_view asked_method) const {
  return asked_method == method || (asked_method == "HEAD" && method == "GET");
}

std::string_view Route::wildcard_in(std::string_view asked_path) const {
  const std::string_view before = path.substr(0, path.size() - 1);
  return path.ends_with(kWildcard) && asked_path.starts_with(before) ? asked_path.substr(before.size()) : "";
}

}  // namespace foveal::server
