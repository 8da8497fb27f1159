#pragma once

#include "families/architecture.h"
#include "families/qwen3_vl/tower.h"

namespace foveal::qwen3_omni {

inline constexpr qwen3_vl::MergerNames kMergers = {"merger_list", "ln_q", "mlp.0", "mlp.2"};

/// Reads the `audio_config` and the `audio_token_id` of the architecture's config.
void add_audio_encoder(Architecture& architecture, const std::string& module);

/// Takes the thinker's config too, where it was saved alone.
Architecture read_config(const Settings& given);

}  // namespace foveal::qwen3_omni
