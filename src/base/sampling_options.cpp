#include "base/sampling_options.h"

#include "base/error.h"

namespace foveal {
namespace {

using Real = NumberOption<float>;
using Whole = NumberOption<int>;

constexpr SamplingOption kSamplingOptions[] = {
    {"max_tokens", "Longest answer (default: until the model stops)",
     Whole{.field = &Sampling::max_tokens, .range = {1}}},
    {"temperature", "0 is greedy", Real{.field = &Sampling::temperature, .range = {0, 100}, .neutral = 1}},
    {"top_p", "Keep the likeliest tokens up to this total probability",
     Real{.field = &Sampling::top_p, .range = {0, 1}, .neutral = 1, .is_filter = true}},
    // The clients of vLLM send -1, which keeps all as well.
    {"top_k", "Keep this many tokens; 0 keeps all",
     Whole{.field = &Sampling::top_k, .range = {-1}, .neutral = 0, .is_filter = true}},
    {"min_p", "Drop tokens under this share of the best one's probability",
     Real{.field = &Sampling::min_p, .range = {0, 1}, .neutral = 0, .is_filter = true}},
    {"presence_penalty", "Lowers tokens that the answer has",
     Real{.field = &Sampling::presence_penalty, .range = {-100, 100}, .neutral = 0}},
    {"frequency_penalty", "Lowers them once for each use",
     Real{.field = &Sampling::frequency_penalty, .range = {-100, 100}, .neutral = 0}},
    {"repetition_penalty", "Scales down tokens already seen; 1 is none",
     Real{.field = &Sampling::repetition_penalty, .range = {0.01F, 100}, .neutral = 1}},
    {"logit_bias", "Is added to the logits of these tokens", BiasesOption{&Sampling::logit_bias, {-100, 100}}},
    {"seed", "Makes sampling repeatable", SeedOption{&Sampling::seed}},
    {"stop", "End the answer before this text; may be repeated", TextsOption{&Sampling::stop}},
    {"stop_token_ids", "End the answer at any of these tokens", TokensOption{&Sampling::stop_token_ids}},
    {"ignore_eos", "Go on past the model's end-of-sequence token", SwitchOption{&Sampling::ignore_eos}},
    {"stop_loops", "End an answer that keeps repeating itself (the default in batch and ocr)",
     SwitchOption{.field = &Sampling::stop_loops, .help_to_turn_off = "Let it go on"}},
    {"include_stop_str_in_output", "Keep the stop string at the end of the answer",
     SwitchOption{&Sampling::include_stop_str_in_output}},
    {"skip_special_tokens", "Leave every special token out of the text, even DocTags",
     OpenSwitchOption{&Sampling::skip_special_tokens, "keep_special_tokens", "Keep them all"}},
};

template <class T>
void check_in_range(std::string_view name, T value, Range<T> range) {
  if (!range.holds(value)) refuse("{} is {}, but must be {}", name, value, range.text());
}

}  // namespace

std::span<const SamplingOption> sampling_options() { return kSamplingOptions; }

Sampling neutral_sampling() {
  Sampling sampling;
  for_each_sampler_number([&](const char*, const auto& number) { sampling.*number.field = number.neutral; });
  return sampling;
}

Sampling with_defaults(Sampling asked, const Sampling& defaults) {
  for_each_sampler_number([&](const char*, const auto& number) {
    if (!(asked.*number.field)) asked.*number.field = defaults.*number.field;
  });
  return asked;
}

bool has_filter(const Sampling& sampling) {
  bool found = false;
  for_each_sampler_number(
      [&](const char*, const auto& number) { found = found || (number.is_filter && sampling.*number.field); });
  return found;
}

void check_sampler_ranges(const Sampling& sampling) {
  for_each_sampler_number([&](const char* name, const auto& number) {
    if (const auto value = sampling.*number.field) check_in_range(name, *value, number.range);
  });
  for (const SamplingOption& option : kSamplingOptions) {
    const auto* biases = std::get_if<BiasesOption>(&option.kind);
    if (biases == nullptr) continue;
    const std::string name = fmt::format("a value of {}", option.name);
    for (const auto& [token, bias] : sampling.*biases->field) check_in_range(name, bias, biases->range);
  }
}

}  // namespace foveal
