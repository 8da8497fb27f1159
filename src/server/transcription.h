#pragma once

#include "server/service.h"

namespace foveal::server {

void respond_with_transcription(Exchange& exchange);

}  // namespace foveal::server
