#include "engine/sampling/sampling_params.h"

#include <random>

#include "base/error.h"
#include "base/settings.h"

namespace foveal {
namespace {

void check_range(const char* name, float value, float least, float most) {
  const bool inside = value >= least && value <= most;
  if (!inside) refuse("{} is {}, but must be from {} to {}", name, value, least, most);
}

}  // namespace

GenerationDefaults::GenerationDefaults(const GenerationConfig& config) {
  const Settings& file = config.fields;
  samples_ = file.get("do_sample", false);
  rules_ = {.temperature = file.get("temperature", rules_.temperature),
            .top_p = file.get("top_p", rules_.top_p),
            .top_k = file.get("top_k", rules_.top_k),
            .min_p = file.get("min_p", rules_.min_p),
            .presence_penalty = file.get("presence_penalty", rules_.presence_penalty),
            .frequency_penalty = file.get("frequency_penalty", rules_.frequency_penalty),
            .repetition_penalty = file.get("repetition_penalty", rules_.repetition_penalty)};
  end_tokens_ = config.end_tokens;
}

SamplingParams GenerationDefaults::resolve(const Sampling& asked) const {
  // These options mean nothing to greedy decoding, so to give one is to ask for sampling.
  const bool samples = samples_ || asked.top_p || asked.top_k || asked.min_p;
  SamplingParams defaults = rules_;
  if (!samples) defaults.temperature = 0;
  return defaults.with(asked);
}

SamplingParams SamplingParams::with(const Sampling& asked) const {
  const SamplingParams rules{.temperature = asked.temperature.value_or(temperature),
                             .top_p = asked.top_p.value_or(top_p),
                             .top_k = asked.top_k.value_or(top_k),
                             .min_p = asked.min_p.value_or(min_p),
                             .presence_penalty = asked.presence_penalty.value_or(presence_penalty),
                             .frequency_penalty = asked.frequency_penalty.value_or(frequency_penalty),
                             .repetition_penalty = asked.repetition_penalty.value_or(repetition_penalty),
                             .logit_bias = asked.logit_bias};
  for (const auto& [token, bias] : rules.logit_bias) check_range("a logit bias", bias, -100, 100);
  check_range("temperature", rules.temperature, 0, 100);
  check_range("top_p", rules.top_p, 0, 1);
  check_range("min_p", rules.min_p, 0, 1);
  check_range("presence_penalty", rules.presence_penalty, -100, 100);
  check_range("frequency_penalty", rules.frequency_penalty, -100, 100);
  check_range("repetition_penalty", rules.repetition_penalty, 0.01F, 100);
  if (rules.top_k < 0) refuse("top_k is {}, but must be 0 or more", rules.top_k);
  return rules;
}

std::uint64_t seed_of(const Sampling& asked) {
  if (asked.seed) return *asked.seed;
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace foveal
