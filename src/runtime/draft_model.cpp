#include "runtime/draft_model.h"

#include "parallel/solo.h"
#include "runtime/loader.h"

namespace foveal {
namespace {

ModelPlan plan_head(ModelPlan plan) {
  if (!plan.architecture.draft_head) {
    refuse("{} models have no draft head for `draft=mtp`; use `draft=auto`, or name a smaller model",
           plan.family->name);
  }
  plan.architecture.model = {.decoder = *plan.architecture.draft_head};
  plan.parameters = ParameterCounts(plan.model(), std::bind_front(&ModelSource::format_of, plan.source));
  return plan;
}

ModelPlan plan_smaller_model(const ModelPlan& model, const EngineOptions& options) {
  if (options.draft_model.empty()) refuse("`draft` asks for a smaller model, but draft_model names no folder");
  ModelPlan plan(options.draft_model,
                 {.device = options.device, .load_vision_encoder = false, .load_audio_encoder = false});
  if (plan.decoder().delta_net && !model.decoder().delta_net) {
    refuse("the `draft` model has delta nets, so it can only draft for a model that has them too");
  }
  return plan;
}

}  // namespace

std::shared_ptr<const ModelPlan> plan_draft(const ModelPlan& model, const EngineOptions& options) {
  if (options.draft == Draft::kMtp) return std::make_shared<const ModelPlan>(plan_head(model));
  return options.draft == Draft::kModel ? std::make_shared<const ModelPlan>(plan_smaller_model(model, options))
                                        : nullptr;
}

// The sizes of one family differ in their padding and their added tokens. A wrong guess at those does no harm.
void check_draft_tokenizer(const ModelPlan& model, const Tokenizer& tokenizer) {
  if (!model.draft || model.draft->decoder().is_draft_head) return;
  const Tokenizer theirs(model.draft->source->files());
  for (TokenId id = 0; id < std::min(tokenizer.size(), theirs.size()); ++id) {
    const std::string_view own = tokenizer.bytes(id);
    const std::string_view other = theirs.bytes(id);
    if (own == other || own.empty() || other.empty() || tokenizer.find_added(own) || theirs.find_added(other)) continue;
    refuse("the `draft` model has another tokenizer, in which token {} is other text; name one of the same family", id);
  }
}

std::unique_ptr<Model> load_draft(const ModelPlan& model, Backend& backend, const EngineOptions& options,
                                  std::vector<std::string>& notices) {
  return model.draft ? load_model(*model.draft, backend, solo(), {options.cache_weights}, notices) : nullptr;
}

}  // namespace foveal
