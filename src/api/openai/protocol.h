#pragma once

#include "api/protocol.h"

namespace foveal::api::openai {

const Protocol& protocol();

}  // namespace foveal::api::openai
