#include "runtime/model_plan.h"

#include "families/registry.h"
#include "runtime/draft_model.h"
#include "runtime/ranks/launch.h"

namespace foveal {
namespace {

Architecture with_chosen_encoders(Architecture architecture, const EngineOptions& options,
                                  std::vector<std::string>& skipped_modules) {
  const auto leave_out = [&](std::optional<EncoderConfig>& encoder) {
    if (encoder) skipped_modules.insert(skipped_modules.end(), encoder->modules.begin(), encoder->modules.end());
    encoder.reset();
  };
  if (!options.load_vision_encoder) leave_out(architecture.model.vision);
  if (!options.load_audio_encoder) leave_out(architecture.model.audio);
  return architecture;
}

}  // namespace

ModelPlan::ModelPlan(const std::filesystem::path& folder, const EngineOptions& options)
    : source(ModelSource::open(folder, options)),
      family(&family_of(source->config())),
      skipped_modules(family->tensor_names.unused_modules),
      architecture(with_chosen_encoders(family->read_config(source->config()), options, skipped_modules)),
      parameters(architecture.model),
      threads(threads_per_rank(decoder(), options)) {
  if (options.device == Device::kCuda && (decoder().delta_net || decoder().gated_attention)) {
    refuse("{} models have delta nets and gated attention, which `device=cuda` lacks; use `device=cpu`", family->name);
  }
  draft = plan_draft(*this, options);
}

}  // namespace foveal
