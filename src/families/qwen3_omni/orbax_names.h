#pragma once

#include "checkpoint/orbax/names.h"

namespace foveal::qwen3_omni {

orbax::Names orbax_names();

}  // namespace foveal::qwen3_omni
