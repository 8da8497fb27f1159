#include "server/json_response.h"

#include <fmt/core.h>

#include "api/openai/field.h"

namespace foveal::server {
namespace {

std::string text_of(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

const char* error_type(int status) {
  if (status == 429) return "rate_limit_error";
  return status >= 500 ? "server_error" : "invalid_request_error";
}

}  // namespace

void respond_json(Connection& connection, const Json& body, int status) {
  connection.respond(status, "application/json", text_of(body));
}

void send_event(Connection& connection, const Json& data) {
  if (!data.is_null()) connection.send_piece(fmt::format("data: {}\n\n", text_of(data)));
}

int respond_error(Connection& connection, const std::exception& error) {
  constexpr std::size_t kLongestMessage = 2000;
  int status = dynamic_cast<const InputError*>(&error) != nullptr ? 400 : 500;
  Json code;
  Json param;
  if (const auto* http = dynamic_cast<const HttpError*>(&error)) {
    status = http->status;
    code = http->code;
  }
  if (dynamic_cast<const ContextError*>(&error) != nullptr) code = "context_length_exceeded";
  if (const auto* field = dynamic_cast<const openai::FieldError*>(&error); field && !field->param.empty()) {
    param = field->param.substr(0, kLongestMessage);
  }
  std::string message = error.what();
  if (message.size() > kLongestMessage) message.replace(kLongestMessage / 2, message.size() - kLongestMessage, "...");
  const Json body = {{"error", {{"message", message}, {"type", error_type(status)}, {"param", param}, {"code", code}}}};

  if (connection.is_streaming()) {
    send_event(connection, body);
    connection.end_stream();
    return status;
  }
  if (status == 401) connection.add_header("WWW-Authenticate", "Bearer");
  if (status == 429 || status == 503) connection.add_header("Retry-After", "1");
  respond_json(connection, body, status);
  return status;
}

}  // namespace foveal::server
