#pragma once

#include "checkpoint/orbax/names.h"

namespace foveal::qwen3_5 {

orbax::Names orbax_names();
orbax::Names text_orbax_names();

}  // namespace foveal::qwen3_5
