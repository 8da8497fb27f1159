#include "server/request_body.h"

namespace foveal::server {

Json read_json_body(Exchange& exchange, RequestMemory& memory) {
  constexpr std::size_t kMostJsonValues = 2'000'000;
  Connection& connection = exchange.connection;
  const std::string text = connection.read_body(exchange.service.options.max_body_bytes(),
                                                [&](std::int64_t bytes) { memory.take_arrived(bytes); });
  memory.take_for_parsing(text, [&] {
    if (connection.has_hung_up()) throw HungUp();
  });
  return parse_json(text, "the request", kMostJsonValues);
}

}  // namespace foveal::server
