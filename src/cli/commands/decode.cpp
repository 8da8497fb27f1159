// MaxText's two commands. src/maxtext reads their keys, and the rest is as for `run`.

#include <cstdlib>

#include "base/error.h"
#include "base/settings.h"
#include "cli/answer.h"
#include "cli/commands/commands.h"
#include "cli/load.h"
#include "cli/values.h"
#include "foveal/ranks.h"
#include "maxtext/output.h"
#include "maxtext/spelling.h"
#include "maxtext/translate.h"
#include "platform/folder_files.h"
#include "platform/json_file.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;
using maxtext::Config;

/// Null if the folder has only a tokenizer.
Json published_config(const fs::path& folder) {
  return exists(folder / "config.json") ? read_settings(folder / "config.json").json() : Json();
}

fs::path fetch_small_files(const std::string& model, Console& console) {
  FetchOptions options = fetch_options(console);
  options.without_weights = true;
  options.inspect = [&](const fs::path& path) {
    if (!is_directory(path))
      refuse("{} is a GGUF model, which MaxText's commands do not take; use `foveal run`", model);
  };
  return fetch_model(model, options);
}

bool has_weights(const fs::path& folder) {
  return exists(folder / "model.safetensors") || exists(folder / "model.safetensors.index.json");
}

/// MaxText's -1 stands for all devices.
int ranks_of(const Config& config) {
  const int ranks = config.get<int>("ici_tensor_parallelism");
  return ranks == -1 ? describe_launch().ranks : ranks;
}

/// `tokenizer_path` gives the tokenizer, the template and the processor. Without Orbax it gives the weights too, unless
/// it is another model's, whose tokenizer is the same.
Arguments arguments_of(const Config& config, Console& console) {
  Arguments arguments{.model = config.get<std::string>("tokenizer_path"),
                      .weights = config.get<std::string>("load_parameters_path"),
                      .engine = maxtext::engine_options_of(config)};
  arguments.engine.tensor_parallel = ranks_of(config);
  arguments.engine.prefix_cache_bytes = arguments.engine.encoder_cache_bytes = 0;
  arguments.engine.device =
      parse_choice("device", config.get<std::string>("device"), {Device::kCpu, Device::kCuda, Device::kReference});
  const fs::path folder = fetch_small_files(arguments.model, console);
  Json published = published_config(folder);
  if (!arguments.weights.empty()) {
    std::vector<std::string> notices;
    arguments.engine.config = maxtext::config_for_orbax(config, published, notices);
    for (const std::string& notice : notices) console.notice(notice);
    return arguments;
  }
  const bool is_local = folder == arguments.model;
  if (is_local ? !has_weights(folder) || published.is_null() : !maxtext::describes_named_model(config, published)) {
    arguments.model = config.model().repository;
    published = published_config(fetch_small_files(arguments.model, console));
  }
  console.notice(fmt::format("load_parameters_path is empty, so the weights are those of {}", arguments.model));
  arguments.engine.config = maxtext::config_for_published(config, published);
  return arguments;
}

void print_result(const Config& config, const std::string& prompt, const Result& result, Console& console) {
  if (config.entry() == maxtext::Entry::kDecode) {
    if (const int padded = config.get<int>("max_prefill_predict_length");
        std::ssize(result.prompt_token_ids) > padded) {
      console.notice(
          fmt::format("the prompt has {} tokens, more than the max_prefill_predict_length of {}; it was read whole",
                      result.prompt_token_ids.size(), padded));
    }
    console.print(fmt::format("Input `{}` -> `{}`\n", prompt, result.text));
  } else if (config.is_older_form()) {
    console.print(fmt::format("Prompt: {}, Generated text: {}\n", maxtext::python_repr(prompt),
                              maxtext::python_repr(result.text)));
  } else if (config.get<bool>("use_tunix")) {
    console.log(maxtext::log_line("Prompt: " + config.get<std::string>("prompt")) +
                maxtext::log_line("Output: " + result.text));
  } else {
    console.log(maxtext::log_line(fmt::format("Prompt: {}, Generated text: {}", prompt, result.text)));
  }
}

Stream submit_with_keys(Engine& engine, const Request& request, Console& console) {
  try {
    return engine.submit(request, decoding_bar(console));
  } catch (const ContextError& error) {
    refuse("{} (the keys for that are max_target_length, and video_max_grid_t, _h and _w)", error.what());
  }
}

int run_entry(maxtext::Entry entry, const std::vector<std::string>& words, const Speller& speller, Console& console) {
  const Config config(entry, words);
  if (const auto token = config.get<std::string>("hf_access_token"); !token.empty())
    setenv("HF_TOKEN", token.c_str(), 1);
  if (is_later_rank(ranks_of(config))) {
    console.set_silent();
    return rank_command(arguments_of(config, console), console);
  }
  for (const std::string& notice : config.notices()) console.notice(notice);
  const Request request = maxtext::request_of(config);
  Arguments arguments = arguments_of(config, console);
  arguments.speller = speller;

  const bool logs = entry == maxtext::Entry::kVllmDecode;
  if (const int expert_ranks = config.get<int>("ici_expert_parallelism"); logs) {
    console.log(
        maxtext::log_line(fmt::format("Initializing LLM with DP={}, TP={} and EP={}...",
                                      config.get<int>("ici_data_parallelism"), arguments.engine.tensor_parallel,
                                      expert_ranks > 1 ? expert_ranks : static_cast<int>(!config.is_older_form()))));
  }
  LoadedModel model = load_model(arguments, console);
  if (logs) console.log(maxtext::log_line("Generating output..."));
  Stream stream = submit_with_keys(model.engine, request, console);
  const Result result = follow(stream, speller, console, false);
  const bool is_as_typed = request.raw && result.media.empty();
  print_result(config,
               is_as_typed ? config.get<std::string>("prompt")
                           : maxtext::spell_prompt(result.prompt_token_ids, Tokenizer(FolderFiles(model.folder))),
               result, console);

  if (const auto expected = config.get<std::string>("autoregressive_decode_assert");
      !logs && !result.text.starts_with(expected)) {
    fail("the answer does not start with autoregressive_decode_assert, {}", expected);
  }
  return 0;
}

int decode_command(const Arguments& arguments, Console& console) {
  return run_entry(maxtext::Entry::kDecode, arguments.words, arguments.speller, console);
}

int vllm_decode_command(const Arguments& arguments, Console& console) {
  return run_entry(maxtext::Entry::kVllmDecode, arguments.words, arguments.speller, console);
}

}  // namespace

Command declare_decode(Arguments& to) {
  Command command{.name = "decode",
                  .summary = "MaxText's decode, with its [config.yml] key=value ... (docs/maxtext.md)",
                  .example = "foveal decode model_name=qwen3-0.6b prompt='I love to' max_target_length=96",
                  .run = decode_command,
                  .reads_own_words = true};
  command.set_defaults = [&] { to.speller = Speller(maxtext::as_key); };
  return command;
}

Command declare_vllm_decode(Arguments& to) {
  Command command{
      .name = "vllm_decode",
      .summary = "MaxText's vllm_decode, with its keys or its older flags",
      .example =
          "foveal vllm_decode model_name=qwen3-vl-2b image_path=photo.jpg use_chat_template=true prompt=Describe",
      .run = vllm_decode_command,
      .reads_own_words = true};
  command.set_defaults = [&] { to.speller = Speller(maxtext::as_key); };
  return command;
}

}  // namespace foveal
