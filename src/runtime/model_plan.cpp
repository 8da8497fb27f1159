#include "runtime/model_plan.h"

#include "families/open_source.h"
#include "families/registry.h"
#include "runtime/draft_model.h"
#include "runtime/ranks/launch.h"
#include "runtime/retrieval_config.h"

namespace foveal {
namespace {

Architecture with_chosen_parts(Architecture architecture, const ModelSource& source, const EngineOptions& options,
                               Task task, std::vector<std::string>& skipped_modules) {
  const auto leave_out = [&](std::optional<EncoderConfig>& encoder) {
    if (encoder) skipped_modules.insert(skipped_modules.end(), encoder->modules.begin(), encoder->modules.end());
    encoder.reset();
  };
  const bool has_encoders = source.missing_encoders().empty();
  if (!options.load_vision_encoder || !has_encoders) leave_out(architecture.model.vision);
  if (!options.load_audio_encoder || !has_encoders) leave_out(architecture.model.audio);
  if (auto& vision = architecture.model.vision;
      vision && options.precision == Precision::kAuto && source.keeps_tower_in_16_bits()) {
    vision->load = [load = vision->load](const Weights& weights) { return load(weights.with_fixed_role()); };
  }
  if (DecoderConfig& decoder = architecture.model.decoder; task == Task::kEmbed || source.has_only_scores()) {
    decoder.gives_logits = false;
    skipped_modules.insert(skipped_modules.end(), {decoder.head_module, std::string(kScoreModule)});
  }
  return architecture;
}

}  // namespace

ModelPlan::ModelPlan(const std::filesystem::path& folder, const EngineOptions& options)
    : source(open_source(folder, options)),
      family(&family_of(source->config())),
      task(read_task(source->files(), options.task)),
      precision(options.precision == Precision::kAuto ? source->own_precision() : options.precision),
      skipped_modules(family->tensor_names.unused_modules),
      architecture(with_chosen_parts(family->read_config(source->config()), *source, options, task, skipped_modules)),
      parameters(architecture.model, std::bind_front(&ModelSource::format_of, source)),
      threads(threads_per_rank(decoder(), options)) {
  if (options.device == Device::kCuda && (decoder().delta_net || decoder().gated_attention)) {
    refuse("{} models have delta nets and gated attention, which `device=cuda` lacks; use `device=cpu`", family->name);
  }
  if (task == Task::kRerank && family->retrieval_format.rerank.text.empty()) {
    refuse("foveal knows no prompt with which {} models rerank; use one such as Qwen/Qwen3-Reranker-0.6B",
           family->name);
  }
  draft = plan_draft(*this, options);
  if (draft && task != Task::kGenerate)
    refuse("this model's task is to {}, so it has no use for a `draft`", name_of(task));
}

Processor load_processor(const ModelPlan& plan, const Tokenizer& tokenizer) {
  Processor processor = load_processor(*plan.family, plan.architecture, plan.source->files(), tokenizer);
  if (const std::string reason = plan.source->missing_encoders(); !reason.empty()) {
    for (auto& [kind, obstacle] : processor.obstacles) obstacle = reason;
    if (!plan.family->gguf.audio_projector.empty()) processor.obstacles[MediaKind::kAudio] = reason;
  }
  if (plan.task == Task::kEmbed) processor.retrieval_prompts = read_retrieval_prompts(plan.source->files());
  return processor;
}

}  // namespace foveal
