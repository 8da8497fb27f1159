#include "engine/sampling/sampling_params.h"

#include <random>

#include "base/sampling_options.h"
#include "base/settings.h"

namespace foveal {
namespace {

Sampling read_sampler_numbers(const Settings& generation) {
  Sampling sampling;
  for_each_sampler_number([&]<class T>(const char* name, const NumberOption<T>& number) {
    sampling.*number.field = generation.find<T>(name);
  });
  return sampling;
}

std::vector<TokenId> read_end_tokens(const Settings& config, const Settings& generation) {
  constexpr std::string_view kKey = "eos_token_id";
  if (generation.has(kKey)) return generation.get<std::vector<int>>(kKey);
  // Omni names no such token, and its reference stops at this one.
  if (!config.has(kKey) && config.has("thinker_config")) return config.get<std::vector<int>>("im_end_token_id");
  const bool nested = !config.has(kKey) && config.has("text_config");
  return (nested ? config.section("text_config") : config).get<std::vector<int>>(kKey, {});
}

}  // namespace

GenerationDefaults::GenerationDefaults(const ModelFiles& files, const Settings& config) {
  const Settings file = files.settings_if_present("generation_config.json");
  samples_ = file.get("do_sample", false);
  rules_ = read_sampler_numbers(file);
  end_tokens_ = read_end_tokens(config, file);
}

SamplingParams GenerationDefaults::resolve(const Sampling& asked) const {
  Sampling defaults = rules_;
  if (!samples_ && !has_filter(asked)) defaults.temperature = 0;
  return SamplingParams(with_defaults(asked, defaults));
}

SamplingParams::SamplingParams(const Sampling& asked) : values_(with_defaults(asked, neutral_sampling())) {
  check_sampler_ranges(values_);
}

std::uint64_t seed_of(const Sampling& asked) {
  if (asked.seed) return *asked.seed;
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace foveal
