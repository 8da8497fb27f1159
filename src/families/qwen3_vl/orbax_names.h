#pragma once

#include "checkpoint/orbax/names.h"

namespace foveal::qwen3_vl {

/// The tower without its mergers, as MaxText names it.
std::span<const orbax::Module> orbax_tower();
std::span<const orbax::Module> orbax_mergers();

orbax::Names orbax_names();

}  // namespace foveal::qwen3_vl
