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

}  // namespace

GenerationDefaults::GenerationDefaults(const GenerationConfig& config) {
  const Settings& file = config.fields;
  samples_ = file.get("do_sample", false);
  rules_ = read_sampler_numbers(file);
  end_tokens_ = config.end_tokens;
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
