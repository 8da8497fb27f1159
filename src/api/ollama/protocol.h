#pragma once

#include "api/protocol.h"

namespace foveal::api::ollama {

const Protocol& protocol();

}  // namespace foveal::api::ollama
