#pragma once

#include "families/architecture.h"

namespace foveal::qwen3_omni {

/// Of Omni, only the thinker runs. Takes its config too, where it was saved alone.
Architecture read_config(const Settings& given);

}  // namespace foveal::qwen3_omni
