#include "engine/sampling/sampling_params.h"

#include <random>

#include "base/sampling_options.h"

namespace foveal {

SamplingParams::SamplingParams(const Sampling& asked) : values_(with_defaults(asked, neutral_sampling())) {
  check_sampler_ranges(values_);
}

std::uint64_t seed_of(const Sampling& asked) {
  if (asked.seed) return *asked.seed;
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace foveal
