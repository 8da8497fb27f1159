#pragma once

#include "engine/engine_core.h"
#include "runtime/model_plan.h"

namespace foveal {

/// Whether requests guess tokens. On CUDA a row's bits depend on the batch, so there guesses could change an answer.
inline bool uses_drafts(const EngineOptions& options) {
  return options.draft == Draft::kAuto ? options.device != Device::kCuda : options.draft != Draft::kOff;
}

/// Divides the memory among blocks, states and caches. Refuses options that are out of range.
EngineCore::Limits limits_for(const ModelPlan& plan, const EngineOptions& options, int context);

}  // namespace foveal
