#pragma once

#include "server/service.h"

// The handlers of the Responses API, which share its store.

namespace foveal::server {

void create_response(Exchange& exchange);
void count_response_input(Exchange& exchange);

// The response's id stands for the route's star.
void retrieve_response(Exchange& exchange);
void delete_response(Exchange& exchange);

}  // namespace foveal::server
