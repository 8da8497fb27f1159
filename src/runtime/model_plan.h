#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "checkpoint/sources/model_source.h"
#include "families/family.h"
#include "foveal/options.h"
#include "nn/parameter_counts.h"

namespace foveal {

/// All that is known of a model before its weights are read, or even downloaded.
struct ModelPlan {
  /// Refuses a model that foveal cannot run, and ranks or threads that cannot be.
  ModelPlan(const std::filesystem::path& folder, const EngineOptions& options);

  const ModelConfig& model() const { return architecture.model; }
  const DecoderConfig& decoder() const { return architecture.model.decoder; }

  std::shared_ptr<const ModelSource> source;
  const Family* family;
  Task task;
  Precision precision;                       ///< `kAuto` only for quantised weights.
  std::vector<std::string> skipped_modules;  ///< Those that the checkpoint may hold, and that are not loaded.
  Architecture architecture;
  ParameterCounts parameters;
  int threads;                             ///< Of each rank.
  std::shared_ptr<const ModelPlan> draft;  ///< Of the draft head or the smaller model, if the options ask for one.
};

/// The family's processor, with the model's own prompts for retrieval. The tokenizer must outlive it.
Processor load_processor(const ModelPlan& plan, const Tokenizer& tokenizer);

}  // namespace foveal
