#pragma once

#include "families/architecture.h"

namespace foveal::llama {

/// The fields of transformers' LlamaConfig that a config.json may leave out.
extern const char* const kDefaults;

Architecture read_config(const Settings& given);

}  // namespace foveal::llama
