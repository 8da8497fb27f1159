#pragma once

#include <span>

#include "families/family.h"

namespace foveal {

std::span<const Family* const> all_families();

/// The family of config.json's `model_type`. Refuses one that foveal does not have.
const Family& family_of(const Settings& config);

/// The family's processor, without the parts for which the model has no encoder or no settings.
Processor load_processor(const Family& family, const Architecture& architecture, const ModelFiles& files,
                         const Tokenizer& tokenizer);

}  // namespace foveal
