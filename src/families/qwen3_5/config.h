#pragma once

#include "families/architecture.h"

namespace foveal::qwen3_5 {

/// Of a model with a tower, whose decoder is described by its `text_config`.
Architecture read_config(const Settings& given);

/// Of a decoder alone, which Qwen3-Next also is.
Architecture read_text_config(const Settings& given);

}  // namespace foveal::qwen3_5
