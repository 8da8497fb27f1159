#pragma once

#include "api/call.h"
#include "server/service.h"

namespace foveal::server {

/// Holds so many places of the queue. Throws what the client is told if it is full.
Allowance::Share take_places(Service& service, int answers);

/// Reads a call with `read`, submits it, and sends its answers. What ends the handler early also cancels them.
Handler completion_handler(api::CallReader read);

/// The same for a route that never streams.
Handler plain_handler(api::CallReader read);

}  // namespace foveal::server
