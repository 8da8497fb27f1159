#pragma once

#include "base/json.h"

namespace foveal::api {

/// One line of ASCII, which is safe on any terminal. Bytes that are not UTF-8, as in a token that is part of a
/// character, become U+FFFD.
inline std::string json_text(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

}  // namespace foveal::api
