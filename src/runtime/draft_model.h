#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/model_plan.h"
#include "text/tokenizer.h"

namespace foveal {

/// The plan of the draft head or the smaller model that the options ask for, or null.
std::shared_ptr<const ModelPlan> plan_draft(const ModelPlan& model, const EngineOptions& options);

/// Refuses a draft model whose tokens mean other text than the model's.
void check_draft_tokenizer(const ModelPlan& model, const Tokenizer& tokenizer);

/// Null if the plan has no draft model. It is small, so rank 0 holds all of it.
std::unique_ptr<Model> load_draft(const ModelPlan& model, Backend& backend, const EngineOptions& options,
                                  std::vector<std::string>& notices);

}  // namespace foveal
