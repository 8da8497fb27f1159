#include "server/routes.h"

#include <fmt/core.h>

#include "api/openai/call.h"
#include "api/openai/models.h"
#include "api/openai/protocol.h"
#include "server/completion.h"
#include "server/page.h"
#include "server/status.h"

namespace foveal::server {
namespace {

namespace openai = api::openai;

const std::vector<Route>& route_table() {
  static const std::vector<Route> routes = {
      {"POST", "/v1/chat/completions", openai::protocol(), completion_handler(openai::read_chat_call)},
      {"POST", "/v1/completions", openai::protocol(), completion_handler(openai::read_completion_call)},
      {"GET", "/v1/models", openai::protocol(), model_list_handler(openai::model_list)},
      {"GET", "/v1/models/*", openai::protocol(), model_handler(openai::model_entry)},

      {"GET", "/metrics", default_protocol(), respond_with_metrics},
      {"GET", "/health", default_protocol(), respond_with_health, /*needs_key=*/false},
      {"GET", "/", default_protocol(), respond_with_page, /*needs_key=*/false, is_page_path},
  };
  return routes;
}

constexpr std::string_view kWildcard = "/*";

}  // namespace

const api::Protocol& default_protocol() { return openai::protocol(); }

void refuse_path(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  throw HttpError(
      404, "not_found",
      fmt::format("there is no {}; the base URL ends in /v1, and has chat/completions, completions and models", path));
}

const Route* find_route(std::string_view method, std::string_view path) {
  const Route* found = nullptr;
  for (const Route& route : route_table()) {
    if (!route.matches(path)) continue;
    if (route.takes(method)) return &route;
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
