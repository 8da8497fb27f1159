#pragma once

#include <atomic>
#include <mutex>

#include "engine/speech/speech.h"
#include "runtime/voice_plan.h"

namespace foveal {

/// Has an engine's voice, which it loads when that is first asked for. Safe from several threads.
class VoiceKeeper {
 public:
  /// The plan must outlive it. `available_bytes` is the memory that there was before the model was loaded.
  VoiceKeeper(const ModelPlan& plan, EngineOptions options, int context, std::int64_t available_bytes);

  /// Gives notices if it is this call that loads the voice. `on_progress` is also called while another call does.
  std::vector<std::string> load(const std::function<void(double)>& on_progress);

  /// Refuses a request that cannot be spoken. The result has no voice yet.
  SpeechParams resolve(const Request& request) const;
  /// Refuses such a prompt, and gives the memory that saying one answer to it takes, without the samples.
  std::int64_t check_prompt(const Prompt& prompt, const SpeechParams& params) const;

  /// Null until it is loaded.
  const Voice* voice() const { return ready_; }

 private:
  /// Refuses a model that cannot speak.
  const VoicePlan& voice_plan() const;

  const ModelPlan& plan_;
  EngineOptions options_;
  int context_;
  std::int64_t available_bytes_;
  std::optional<VoicePlan> voice_plan_;
  std::mutex loading_;
  std::unique_ptr<Voice> voice_;
  std::atomic<const Voice*> ready_ = nullptr;
};

}  // namespace foveal
