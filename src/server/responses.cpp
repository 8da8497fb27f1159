#include "server/responses.h"

#include "api/field.h"
#include "api/json_text.h"
#include "base/error.h"

namespace foveal::server {

void respond_json(Connection& connection, const Json& body, int status) {
  connection.respond(status, "application/json", api::json_text(body));
}

api::Failure failure_of(const std::exception& error, const Speller& speller) {
  constexpr std::size_t kLongestMessage = 2000;
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr || dynamic_cast<const MemoryError*>(&error) != nullptr)
    return failure_of(out_of_memory(), speller);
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
  if (dynamic_cast<const api::NotFound*>(&error) != nullptr) {
    failure.status = 404;
    failure.code = failure.field == "previous_response_id" ? "previous_response_not_found" : "not_found";
  }
  if (dynamic_cast<const ContextError*>(&error) != nullptr) failure.code = "context_length_exceeded";
  return failure;
}

HttpError out_of_memory() {
  return {503, "overloaded", "the server has too little memory free for this request; try again later"};
}

std::string reason_for_log(const std::exception& error, const api::Failure& failure) {
  if (!failure.code.empty()) return failure.code;
  // Past its first name, the way to a field may hold a key that the client chose.
  if (!failure.field.empty()) return "a bad value in " + failure.field.substr(0, failure.field.find_first_of(".["));
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) {
    std::string wording = refusal->wording.substr(0, refusal->wording.rfind(';'));
    for (std::size_t open = 0; (open = wording.find('{', open)) != std::string::npos;) {
      wording.replace(open, wording.find('}', open) - open + 1, "...");
    }
    return wording;
  }
  const bool is_own_failure = failure.status == 500 && dynamic_cast<const Error*>(&error) != nullptr;
  if (is_own_failure) return Speller().spell(error.what());
  return failure.status == 500 ? "an unexpected failure" : "an invalid request";
}

int respond_error(Connection& connection, const api::Protocol& protocol, const api::Failure& failure,
                  const std::string& own_frames) {
  const int status = failure.status;
  if (connection.is_streaming()) {
    connection.send_piece(own_frames.empty() ? protocol.error_frame(failure) : own_frames);
    connection.end_stream();
    return status;
  }
  if (status == 401) connection.add_header("WWW-Authenticate", "Bearer");
  if (status == 429 || status == 503) connection.add_header("Retry-After", "1");
  respond_json(connection, protocol.error_body(failure), status);
  return status;
}

}  // namespace foveal::server
