#include "server/router.h"

#include <fmt/format.h>

#include "base/units.h"
#include "server/responses.h"
#include "server/routes.h"

namespace foveal::server {
namespace {

constexpr int kHungUpStatus = 499;

/// A client can act only on the fields of its request, and must ask the operator for the rest.
Speller speller_for(const api::Protocol& protocol) {
  return Speller([&protocol](const NamedSetting& setting) {
    return protocol.field_for(setting).value_or("the server's " + as_flag(setting));
  });
}

void answer_preflight(Connection& connection) {
  connection.add_header("Access-Control-Allow-Methods", "GET, POST, DELETE");
  connection.add_header("Access-Control-Allow-Headers",
                        connection.header("Access-Control-Request-Headers").value_or(""));
  connection.add_header("Access-Control-Max-Age", "600");
  connection.respond(200, "text/plain", "");
}

void dispatch(const Route& route, const Access& access, Exchange& exchange) {
  Connection& connection = exchange.connection;
  if (connection.method() == "OPTIONS") return answer_preflight(connection);
  if (!route.takes(connection.method())) {
    connection.add_header("Allow", route.method);
    throw HttpError(405, "method_not_allowed", fmt::format("{} takes only {}", connection.path(), route.method));
  }
  if (route.needs_key) access.check_key(connection, route.protocol.key_header());
  exchange.wildcard = route.wildcard_in(connection.path());
  route.handler(exchange);
}

}  // namespace

void Router::handle(Connection& connection) {
  connection.read_head();
  const Stopwatch stopwatch;
  connection.add_header("Cache-Control", "no-store");
  connection.add_header("X-Content-Type-Options", "nosniff");
  const Route* route = find_route(connection);
  const api::Protocol& protocol = route != nullptr ? route->protocol : protocol_near(connection);
  Exchange exchange{service_, connection, protocol, speller_for(protocol)};
  std::string label = "other";
  int status = 200;
  std::string reason;
  try {
    try {
      access_.check_site(connection);
      if (route == nullptr) refuse_path(connection.path());
      label = route->label();
      dispatch(*route, access_, exchange);
    } catch (const std::exception& error) {
      const api::Failure failure = failure_of(error, exchange.speller);
      reason = reason_for_log(error, failure);
      status =
          respond_error(connection, protocol, failure, exchange.failure_frames ? exchange.failure_frames(failure) : "");
    }
  } catch (const HungUp&) {
    status = kHungUpStatus;
    if (reason.empty()) reason = "the client hung up";
    connection.close_after_response();
  }
  report(label, status, reason, exchange, stopwatch.milliseconds() / 1000);
}

void Router::report(const std::string& label, int status, const std::string& reason, const Exchange& exchange,
                    double seconds) {
  service_.metrics.count_request(label, status);
  const auto [prompt, cached, generated, prediction] = exchange.usage;
  if (prompt > 0) {
    service_.metrics.count_completion(seconds);
    log_(fmt::format("200 {} in {:.2f} s: {} prompt tokens ({} cached), {} generated{}{}", label, seconds, prompt,
                     cached, generated, exchange.remark.empty() ? "" : "; ", exchange.remark));
  } else if (status != 200) {
    log_(fmt::format("{} {} in {:.2f} s: {}", status, label, seconds, reason));
  }
}

}  // namespace foveal::server
