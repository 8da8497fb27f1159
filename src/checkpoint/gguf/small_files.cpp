#include "checkpoint/gguf/small_files.h"

#include "base/error.h"
#include "checkpoint/gguf/tokenizer_files.h"

namespace foveal::gguf {
namespace {

enum PoolingType { kNoPooling, kMeanPooling, kFirstTokenPooling, kLastTokenPooling, kRankPooling };

std::string as_file(const Json& content) { return content.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json generation_config(const ModelFile& model) {
  const Settings& metadata = model.metadata();
  Json config = {{"eos_token_id", end_tokens(model)}};
  for (const auto& [field, key] :
       {std::pair("temperature", "temp"), {"top_k", "top_k"}, {"top_p", "top_p"}, {"min_p", "min_p"}}) {
    const std::string full_key = std::string("general.sampling.") + key;
    if (!metadata.has(full_key)) continue;
    config[field] = metadata.json().at(full_key);
    config["do_sample"] = true;
  }
  if (const auto penalty = metadata.find<double>("general.sampling.penalty_repeat"))
    config["repetition_penalty"] = *penalty;
  return config;
}

}  // namespace

SmallFiles::SmallFiles(std::shared_ptr<const ModelFile> model, const Translation& translation)
    : model_(std::move(model)) {
  const ModelFile* file = model_.get();
  check_tokenizer(*file);
  const auto add = [&](std::string_view name, const Json& content) {
    writers_[name] = [text = as_file(content)] { return text; };
  };
  add("config.json", translation.config);
  if (!translation.processor.is_null()) add("processor_config.json", translation.processor);
  if (const std::string_view text = translation.chat_template; !text.empty()) {
    writers_["chat_template.jinja"] = [text] { return std::string(text); };
  }
  writers_["tokenizer.json"] = [file] { return write_tokenizer_json(*file); };
  writers_["tokenizer_config.json"] = [file] { return as_file(tokenizer_config(*file)); };
  writers_["generation_config.json"] = [file] { return as_file(generation_config(*file)); };

  const int pooling = file->metadata().get<int>(file->key("pooling_type"), kNoPooling);
  if (pooling == kRankPooling) {
    // The converter cuts the output head down to its rows for "yes" and "no".
    add("1_LogitScore/config.json", {{"true_token_id", 0}, {"false_token_id", 1}});
  } else if (pooling > kNoPooling) {
    add("1_Pooling/config.json", {{"pooling_mode_lasttoken", pooling == kLastTokenPooling}});
  }
}

std::string SmallFiles::read(std::string_view file) const {
  if (!has(file)) refuse("{} holds nothing in place of {}; use the model's safetensors release", name(), file);
  return writers_.at(file)();
}

std::vector<std::string> lacking_sampling_keys(const ModelFile& model) {
  std::vector<std::string> keys;
  for (const char* key : {"general.sampling.mirostat", "general.sampling.xtc_probability"}) {
    if (model.metadata().get(key, 0.0) != 0) keys.emplace_back(key);
  }
  return keys;
}

}  // namespace foveal::gguf
