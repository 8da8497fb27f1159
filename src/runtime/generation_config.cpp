#include "runtime/generation_config.h"

#include <fmt/ranges.h>

#include "base/json.h"
#include "base/sampling_options.h"
#include "text/special_tokens.h"

namespace foveal {
namespace {

/// The fields of transformers' GenerationConfig that foveal lacks, each with the value at which it does nothing.
constexpr const char* kLackingFields = R"({
    "num_beams": 1, "min_length": 0, "min_new_tokens": 0, "no_repeat_ngram_size": 0, "typical_p": 1,
    "epsilon_cutoff": 0, "eta_cutoff": 0, "guidance_scale": 1, "top_h": null, "penalty_alpha": 0, "bad_words_ids": [],
    "suppress_tokens": [], "begin_suppress_tokens": [], "sequence_bias": [], "stop_strings": [],
    "forced_bos_token_id": null, "forced_eos_token_id": null, "exponential_decay_length_penalty": null})";

Settings read_fields(const ModelSource& source) {
  constexpr std::string_view kFile = "generation_config.json";
  const Settings fields = source.files().has(kFile) ? source.files().settings(kFile) : source.config();
  return fields.get("do_sample", false) ? fields.with_defaults(R"({"top_k": 50})") : fields;
}

Sampling read_sampler_numbers(const Settings& generation) {
  Sampling sampling;
  for_each_sampler_number([&]<class T>(const char* name, const NumberOption<T>& number) {
    sampling.*number.field = generation.find<T>(name);
  });
  return sampling;
}

/// A chat fine-tune often keeps its base model's generation config, and names the end of its turns only in its
/// tokenizer. vLLM stops at both.
std::vector<TokenId> read_end_tokens(const ModelPlan& plan, const Settings& fields, const Tokenizer& tokenizer) {
  auto tokens = fields.get<std::vector<int>>("eos_token_id", plan.architecture.end_tokens);
  const ModelFiles& files = plan.source->files();
  for (const SpecialToken& token : read_special_tokens(files, files.settings_if_present("tokenizer_config.json"))) {
    if (token.name == "eos_token") tokens.push_back(tokenizer.added(token.text));
  }
  return tokens;
}

}  // namespace

GenerationConfig::GenerationConfig(const ModelPlan& plan, const Tokenizer& tokenizer,
                                   std::vector<std::string>& notices) {
  const Settings fields = read_fields(*plan.source);
  do_sample = fields.get("do_sample", false);
  sampling = read_sampler_numbers(fields);
  end_tokens = read_end_tokens(plan, fields, tokenizer);
  if (const auto most = fields.find<int>("max_new_tokens"); most > 0) {
    max_new_tokens = most;
  } else if (most) {
    notices.push_back(
        fmt::format("{} has a max_new_tokens of {}, which leaves no answer, so it is not used", fields.file(), *most));
  }

  const Json idle_values = parse_json(kLackingFields, "the lacking fields");
  std::vector<std::string> lacking;
  for (const auto& [key, idle] : idle_values.items()) {
    if (fields.has(key) && fields.json().at(key) != idle) lacking.push_back(key);
  }
  if (lacking.empty()) return;
  notices.push_back(fmt::format("{} sets {}, which foveal does not have, so answers may differ from transformers'",
                                fields.file(), fmt::join(lacking, ", ")));
}

}  // namespace foveal
