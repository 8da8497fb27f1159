#pragma once

#include <string_view>
#include <vector>

#include "backend/cpu/kernels.h"

namespace foveal::cpu {

struct InstructionSet {
  std::string_view name;
  const Kernels* kernels;
};

/// Those that this CPU can run, slowest first.
std::vector<InstructionSet> supported_instruction_sets();

/// The fastest one that this CPU has, up to the one that `FOVEAL_ISA` names.
InstructionSet choose_instruction_set();

}  // namespace foveal::cpu
