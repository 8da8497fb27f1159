#pragma once

#include "api/protocol.h"

namespace foveal::api::responses {

const Protocol& protocol();

std::string error_event(const Failure& failure, int sequence_number);

}  // namespace foveal::api::responses
