#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "parallel/communicator.h"
#include "runtime/voice_plan.h"

namespace foveal {

struct LoadOptions {
  bool cache_weights = true;
  std::function<void(double)> on_progress;  ///< If there is one, it is told what share of the weights is done.
};

/// Reads this rank's slice of the weights onto the backend. Only rank 0 gets the encoders.
std::unique_ptr<Model> load_model(const ModelPlan& plan, Backend& backend, Communicator& ranks,
                                  const LoadOptions& options, std::vector<std::string>& notices);

/// The voice keeps nothing of the backend, so another of the same kind may run it.
std::unique_ptr<Voice> load_voice(const ModelPlan& plan, const VoicePlan& voice, Backend& backend,
                                  const LoadOptions& options, std::vector<std::string>& notices);

/// The weights that give one token its logit, as they are stored.
std::vector<float> read_head_row(const ModelPlan& plan, TokenId token);

}  // namespace foveal
