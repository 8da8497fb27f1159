#include "api/protocol.h"

#include <fmt/chrono.h>

namespace foveal::api {

bool Protocol::asks_for_stream(const Json& body) const { return body.contains("stream") && body["stream"] == true; }

std::string timestamp_of(std::int64_t seconds_since_1970) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<std::time_t>(seconds_since_1970)));
}

}  // namespace foveal::api
