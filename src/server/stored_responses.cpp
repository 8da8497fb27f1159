#include "server/stored_responses.h"

#include "api/responses/call.h"
#include "server/completion.h"
#include "server/responses.h"

namespace foveal::server {

void create_response(Exchange& exchange) {
  completion_handler(std::bind_front(api::responses::read_call, std::ref(exchange.service.responses)))(exchange);
}

void count_response_input(Exchange& exchange) {
  plain_handler(std::bind_front(api::responses::read_count_call, std::ref(exchange.service.responses)))(exchange);
}

void retrieve_response(Exchange& exchange) {
  if (exchange.wildcard.find('/') != std::string_view::npos) {
    throw HttpError(404, "not_found", "a stored response can only be retrieved whole, or deleted");
  }
  const auto stored = exchange.service.responses.find(std::string(exchange.wildcard));
  exchange.connection.respond(200, "application/json", stored->response);
}

void delete_response(Exchange& exchange) {
  const std::string id(exchange.wildcard);
  exchange.service.responses.erase(id);
  respond_json(exchange.connection, {{"id", id}, {"object", "response.deleted"}, {"deleted", true}});
}

}  // namespace foveal::server
