#pragma once

#include <gmock/gmock.h>

#include <string>

#include "foveal/error.h"

namespace foveal {

/// Matches a callable that throws an `InputError` whose message holds `words`.
inline auto Refuses(const std::string& words) { return testing::ThrowsMessage<InputError>(testing::HasSubstr(words)); }

}  // namespace foveal
