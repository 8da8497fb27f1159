#pragma once

#include "backend/cpu/dispatch.h"

namespace foveal::cpu {

InstructionSet amx_stand_in();

}  // namespace foveal::cpu
