#pragma once

#include <string>

#include "families/architecture.h"
#include "families/qwen3_vl/tower.h"

namespace foveal::qwen3_vl {

/// The fields of transformers' classes for the tower and its tokens that a config.json may leave out.
extern const char* const kVisionDefaults;

inline constexpr MergerNames kMergers = {"deepstack_merger_list", "norm", "linear_fc1", "linear_fc2"};

/// Gives the architecture the tower that its config describes, which lies at `module` in the checkpoint.
void add_tower(Architecture& architecture, const std::string& module, const MergerNames& mergers);

Architecture read_config(const Settings& given);

}  // namespace foveal::qwen3_vl
