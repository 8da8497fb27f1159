#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <string_view>

#include "foveal/hub.h"

namespace foveal {

/// An error's message without its remedy.
std::string_view cause_of(const std::exception& error);

/// Waits longer after each failure in a row.
void back_off(int failures);

/// Tries again while failures may pass. `furthest` tells whether an attempt got any further than those before it.
void persist(const std::function<void()>& attempt, const std::function<std::int64_t()>& furthest,
             const FetchOptions& options);

}  // namespace foveal
