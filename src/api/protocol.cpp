#include "api/protocol.h"

#include <fmt/chrono.h>

namespace foveal::api {

std::string timestamp_of(std::int64_t seconds_since_1970) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<std::time_t>(seconds_since_1970)));
}

}  // namespace foveal::api
