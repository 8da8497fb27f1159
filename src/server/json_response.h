#pragma once

#include <exception>

#include "base/json.h"
#include "server/http/connection.h"

namespace foveal::server {

void respond_json(Connection& connection, const Json& body, int status = 200);

/// One of a stream's server-sent events. Null sends nothing.
void send_event(Connection& connection, const Json& data);

/// Says what went wrong in OpenAI's form, as a response or as a stream's last event, and gives its status.
int respond_error(Connection& connection, const std::exception& error);

}  // namespace foveal::server
