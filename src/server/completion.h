#pragma once

#include "api/call.h"
#include "server/service.h"

namespace foveal::server {

/// Reads a call with `read`, submits it, and sends its answers. What ends the handler early also cancels them.
Handler completion_handler(api::CallReader read);

/// The same for a route that never streams.
Handler plain_handler(api::CallReader read);

}  // namespace foveal::server
