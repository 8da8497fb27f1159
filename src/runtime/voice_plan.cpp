#include "runtime/voice_plan.h"

#include <fmt/ranges.h>

#include "base/ascii.h"
#include "families/open_source.h"

namespace foveal {
namespace {

VoiceConfig read_voice(const ModelPlan& model, Device device) {
  if (!model.architecture.read_voice) {
    refuse("this model has no talker, so it cannot speak; use one that has, such as the safetensors of {}",
           model_that_speaks());
  }
  if (device == Device::kCuda) refuse("`device=cuda` lacks the vocoder's convolutions; to speak, use `device=cpu`");
  return model.architecture.read_voice();
}

}  // namespace

VoicePlan::VoicePlan(const ModelPlan& model, Device device)
    : config(read_voice(model, device)),
      parameters([&](const Weights& weights) { config.load(weights, model.decoder()); }, model.decoder(),
                 std::bind_front(&ModelSource::format_of, model.source)) {}

std::optional<VoicePlan> VoicePlan::if_any(const ModelPlan& model, Device device) {
  try {
    return VoicePlan(model, device);
  } catch (const InputError&) {
    return {};
  }
}

int VoicePlan::find(const std::string& name) const {
  const auto found = name.empty() ? config.names.begin() : std::ranges::find(config.names, lowercase(trim(name)));
  if (found == config.names.end()) {
    refuse("this model has no voice '{:.100}'; choose one of {}", name, fmt::join(config.names, ", "));
  }
  return static_cast<int>(found - config.names.begin());
}

}  // namespace foveal
