#include "engine/speech/voice_keeper.h"

#include <thread>

#include "backend/devices.h"
#include "base/range.h"
#include "runtime/loader.h"
#include "runtime/memory_plan.h"

namespace foveal {

VoiceKeeper::VoiceKeeper(const ModelPlan& plan, EngineOptions options, int context, std::int64_t available_bytes)
    : plan_(plan),
      options_(std::move(options)),
      context_(context),
      available_bytes_(available_bytes),
      voice_plan_(VoicePlan::if_any(plan, options_.device)) {}

const VoicePlan& VoiceKeeper::voice_plan() const {
  if (voice_plan_) return *voice_plan_;
  const VoicePlan refused(plan_, options_.device);
  abort_at(std::source_location::current());  // Planning it again has thrown the cause.
}

// The engine's own backend takes one caller at a time, and goes on answering meanwhile. So another does the packing.
std::vector<std::string> VoiceKeeper::load(const std::function<void(double)>& on_progress) {
  constexpr std::chrono::milliseconds kLookEvery(50);
  std::unique_lock lock(loading_, std::defer_lock);
  while (ready_ == nullptr && !lock.try_lock()) {
    if (on_progress) on_progress(0);
    std::this_thread::sleep_for(kLookEvery);
  }
  if (ready_ != nullptr) return {};
  check_room_for_voice(plan_, voice_plan(), options_, context_, available_bytes_);
  const std::unique_ptr<Backend> packer = make_backend(options_.device, plan_.precision, plan_.threads);
  std::vector<std::string> notices;
  voice_ = load_voice(plan_, voice_plan(), *packer, {options_.cache_weights, on_progress}, notices);
  ready_ = voice_.get();
  return notices;
}

SpeechParams VoiceKeeper::resolve(const Request& request) const {
  const VoicePlan& voice = voice_plan();
  if (request.retrieval || request.echo) refuse("only a new answer can be spoken; leave out `speak`");
  VoiceSampling sampling =
      voice.config.read_sampling(plan_.source->files().settings_if_present("generation_config.json"));
  if (const std::optional<float> temperature = request.voice_temperature) {
    if (const Range<float> range; !range.holds(*temperature)) {
      refuse("`voice_temperature` is {}, but must be {}", *temperature, range.text());
    }
    sampling.first_code.temperature = temperature;
  }
  if (sampling.first_code.temperature == 0) sampling.later_codes.temperature = 0;
  return {.name = voice.find(request.voice),
          .tap_layer = voice.config.tap_layer,
          .tap_width = plan_.decoder().width,
          .first_code = SamplingParams(sampling.first_code),
          .later_codes = SamplingParams(sampling.later_codes),
          .most_frames = sampling.most_frames};
}

std::int64_t VoiceKeeper::check_prompt(const Prompt& prompt, const SpeechParams& params) const {
  const VoiceConfig& config = voice_plan().config;
  config.check_prompt(prompt.tokens);
  KvShape remembered = config.kv_shape;
  remembered.slots = round_up(static_cast<int>(prompt.tokens.size()) + params.most_frames, kBlockUnit);
  std::int64_t bytes = kv_bytes(options_.device, remembered);
  for (const MediaSpan& span : prompt.spans) bytes += std::int64_t{sizeof(float)} * span.tokens * params.tap_width;
  return bytes;
}

}  // namespace foveal
