#pragma once

#include "runtime/model_plan.h"

namespace foveal {

/// All that is known of a model's voice before its weights are read.
struct VoicePlan {
  /// Refuses a model that cannot speak on the device.
  VoicePlan(const ModelPlan& model, Device device);
  /// Gives nothing for such a model.
  static std::optional<VoicePlan> if_any(const ModelPlan& model, Device device);

  /// The number of the voice with that name, in any case. An empty name is the usual voice.
  int find(const std::string& name) const;

  VoiceConfig config;
  ParameterCounts parameters;
};

}  // namespace foveal
