#include "base/sampling_options.h"
#include "bindings/arrays.h"
#include "foveal/network.h"

namespace foveal::python {
namespace {

/// `numbers` holds some of the sampler's, by their names.
TokenSampler make_sampler(const Ints& prompt, int vocabulary, const nb::dict& numbers,
                          std::optional<std::uint64_t> seed, const std::map<TokenId, float>& logit_bias) {
  Sampling sampling{.seed = seed, .logit_bias = logit_bias};
  for_each_sampler_number([&]<class T>(const char* name, const NumberOption<T>& number) {
    if (numbers.contains(name)) sampling.*number.field = nb::cast<T>(numbers[name]);
  });
  return {sampling, copy_of(prompt), vocabulary};
}

}  // namespace

void bind_sampling(nb::module_& module) {
  using namespace nb::literals;
  nb::list names;
  for (const SamplingOption& option : sampling_options()) names.append(option.name);
  module.attr("sampling_options") = names;
  nb::dict neutral_values;
  for_each_sampler_number([&](const char* name, const auto& number) { neutral_values[name] = number.neutral; });
  module.attr("sampler_numbers") = neutral_values;

  // A sampler keeps the GIL, which is its lock.
  nb::class_<TokenSampler>(module, "Sampler")
      .def("sample", [](TokenSampler& sampler, const Floats& logits, const Ints& allowed) {
        return sampler.sample(span_of(logits), span_of(allowed));
      });
  module.def("make_sampler", make_sampler, "prompt"_a, "vocabulary"_a, "numbers"_a, "seed"_a.none(), "logit_bias"_a);
}

}  // namespace foveal::python
