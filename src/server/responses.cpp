#include "server/responses.h"

#include "api/field.h"
#include "api/json_text.h"

namespace foveal::server {

void respond_json(Connection& connection, const Json& body, int status) {
  connection.respond(status, "application/json", api::json_text(body));
}

api::Failure failure_of(const std::exception& error, const Speller& speller) {
  constexpr std::size_t kLongestMessage = 2000;
  api::Failure failure{.status = dynamic_cast<const InputError*>(&error) != nullptr ? 400 : 500,
                       .message = error.what()};
  std::string& message = failure.message;
  if (message.size() > kLongestMessage) message.replace(kLongestMessage / 2, message.size() - kLongestMessage, "...");

  if (const auto* http = dynamic_cast<const HttpError*>(&error)) {
    failure.status = http->status;
    failure.code = http->code;
  } else if (const auto* field = dynamic_cast<const api::FieldError*>(&error)) {
    failure.field = field->param.substr(0, kLongestMessage);
  } else {
    message = speller.spell(message);
  }
  if (dynamic_cast<const ContextError*>(&error) != nullptr) failure.code = "context_length_exceeded";
  return failure;
}

int respond_error(Connection& connection, const api::Protocol& protocol, const api::Failure& failure) {
  const int status = failure.status;
  if (connection.is_streaming()) {
    connection.send_piece(protocol.error_frame(failure));
    connection.end_stream();
    return status;
  }
  if (status == 401) connection.add_header("WWW-Authenticate", "Bearer");
  if (status == 429 || status == 503) connection.add_header("Retry-After", "1");
  respond_json(connection, protocol.error_body(failure), status);
  return status;
}

}  // namespace foveal::server
