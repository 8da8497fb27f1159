#pragma once

#include "engine/engine_core.h"
#include "engine/pooler.h"
#include "engine/speech/voice_keeper.h"
#include "prompt/builder.h"
#include "runtime/generation_config.h"

namespace foveal {

/// What an `Engine` is made of. What is quick to refuse comes before the weights.
struct EngineParts {
  EngineParts(const std::filesystem::path& folder, const EngineOptions& options,
              const std::function<void(double)>& on_progress);

  /// Checks the request and builds its prompt. The answers are then ready for the core. Safe from several threads.
  std::vector<std::unique_ptr<Generation>> prepare(const Request& request, int answers,
                                                   const std::function<void(double)>& on_decoding);

  std::vector<std::string> notices;
  ModelPlan plan;
  int context;
  EngineCore::Limits limits;
  std::int64_t request_memory;
  bool uses_caches;
  bool guesses;
  Tokenizer tokenizer;
  GenerationConfig generation;
  ConstraintVocabulary vocabulary;
  PromptBuilder prompts;
  Pooler pooler;
  VoiceKeeper voice;
  Executor executor;
  std::unique_ptr<Model> draft;
  HelperPool helpers;
  EngineCore core;
};

}  // namespace foveal
