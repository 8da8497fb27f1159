#pragma once

#include "families/architecture.h"

namespace foveal::idefics3 {

Architecture read_config(const Settings& given);

}  // namespace foveal::idefics3
