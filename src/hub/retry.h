#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <string_view>

#include "foveal/hub.h"
#include "hub/http.h"

namespace foveal {

/// An error's message without its remedy.
std::string_view cause_of(const std::exception& error);

/// Waits longer after each failure in a row.
void back_off(int failures);

/// If the server limits requests and says for how long, it waits so long with a notice, and asks again.
HttpResponse send_within_rate_limit(Http& http, const HttpRequest& request,
                                    const std::function<void(const std::string&)>& on_notice);

/// Tries again while failures may pass. `furthest` tells whether an attempt got any further than those before it.
void persist(const std::function<void()>& attempt, const std::function<std::int64_t()>& furthest,
             const FetchOptions& options);

}  // namespace foveal
