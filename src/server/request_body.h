#pragma once

#include "server/service.h"

namespace foveal::server {

Json read_json_body(Exchange& exchange, RequestMemory& memory);

}  // namespace foveal::server
