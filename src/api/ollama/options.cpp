#include "api/ollama/options.h"

#include <charconv>
#include <cmath>
#include <map>

#include "api/sampling.h"
#include "base/sampling_options.h"

namespace foveal::api::ollama {
namespace {

/// These say how Ollama would load and run the model. The two about the context matter only where Ollama would cut a
/// prompt, which foveal refuses to do.
constexpr std::string_view kRunnerOptions[] = {"num_ctx", "num_keep", "num_batch", "num_gpu", "main_gpu", "num_thread",
                                               "numa", "low_vram", "use_mmap", "use_mlock", "f16_kv", "logits_all",
                                               "vocab_only", "embedding_only",
                                               // These do nothing without `mirostat`, or were dropped from Ollama.
                                               "mirostat_tau", "mirostat_eta", "penalize_newline"};

bool is_negative(const Field& field) { return field.value.is_number() && field.value < 0; }

void read_repeat_penalty(const Field& options, Sampling& sampling, UnusedFields& unused) {
  read_sampling_option("repetition_penalty", options["repeat_penalty"], sampling);
  const std::optional<int> window = options["repeat_last_n"].whole(-1);
  if (window == 0) sampling.repetition_penalty = 1;
  if (window > 0 && sampling.repetition_penalty.value_or(1) != 1) {
    unused.cannot_honour(options["repeat_last_n"], "the penalty covers all the tokens so far, so it must be -1 or 0");
  }
}

/// Empty if it is none of Go's.
std::optional<double> seconds_in(std::string_view duration) {
  static const std::map<std::string_view, double> kUnits = {{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1},
                                                            {"", 1},      {"m", 60},    {"h", 3600}};
  double seconds = 0;
  const double sign = duration.starts_with('-') ? -1 : 1;
  do {
    double number = 0;
    const auto [end, error] =
        std::from_chars(duration.data(), duration.data() + duration.size(), number, std::chars_format::fixed);
    duration.remove_prefix(end - duration.data());
    const auto unit = kUnits.find(duration.substr(0, duration.find_first_of("0123456789.")));
    if (error != std::errc() || std::isnan(number) || unit == kUnits.end()) return {};
    duration.remove_prefix(unit->first.size());
    seconds += std::abs(number) * unit->second;
  } while (!duration.empty());
  return sign * seconds;
}

}  // namespace

void read_options(const Field& options, Sampling& sampling, UnusedFields& unused) {
  if (!options) return;
  std::vector<std::string_view> known(std::begin(kRunnerOptions), std::end(kRunnerOptions));
  known.insert(known.end(), {"num_predict", "repeat_penalty", "repeat_last_n"});
  for (const SamplingOption& option : sampling_options()) known.emplace_back(option.name);
  unused.allow_only(options, known);
  read_sampling(options, sampling);
  if (options["seed"].value == -1) sampling.seed.reset();
  if (const Field most = options["num_predict"]; !is_negative(most) && most.value != 0) {
    read_sampling_option("max_tokens", most, sampling);
  }
  read_repeat_penalty(options, sampling, unused);
}

std::optional<double> read_keep_alive(const Field& keep_alive) {
  if (!keep_alive) return {};
  const std::optional<double> seconds =
      keep_alive.value.is_number() ? keep_alive.value.get<double>() : seconds_in(keep_alive.text());
  if (!seconds) keep_alive.refuse_as("must be a number of seconds, or a duration such as 5m");
  return *seconds < 0 ? INFINITY : *seconds;
}

}  // namespace foveal::api::ollama
