#include "checkpoint/sources/adapter_source.h"

#include <fmt/format.h>

#include "base/json.h"
#include "checkpoint/adapters/merged_checkpoint.h"

namespace foveal {
namespace {

/// Says whether there is a `text_config` at any depth. A talker's vocabulary is of sounds, and stays.
bool resize_text_configs(Json& config, int vocabulary) {
  bool has_any = false;
  for (const auto& [key, section] : config.items()) {
    if (!section.is_object() || key == "talker_config") continue;
    if (key == "text_config") section["vocab_size"] = vocabulary;
    has_any |= key == "text_config" || resize_text_configs(section, vocabulary);
  }
  return has_any;
}

Settings with_vocabulary(const Settings& config, std::optional<int> vocabulary) {
  if (!vocabulary) return config;
  Json fields = config.json();
  if (!resize_text_configs(fields, *vocabulary)) fields["vocab_size"] = *vocabulary;
  return Settings::parse(fields.dump(), config.file());
}

}  // namespace

AdapterSource::AdapterSource(std::unique_ptr<const ModelSource> base, const std::filesystem::path& folder)
    : base_(std::move(base)),
      adapter_(std::make_shared<const Adapter>(folder)),
      files_(base_->files(), folder),
      config_(with_vocabulary(base_->config(), adapter_->vocabulary())) {
  const ParameterKeys key_of;
  for (const auto& [parameter, change] : adapter_->changes()) {
    changed_keys_.insert(key_of(parameter));
    // A tied head is planned with the format of the embeddings.
    if (parameter.ends_with(kHeadKey)) changed_keys_.insert(kEmbeddingKey);
  }
}

AliasedCheckpoint AdapterSource::open_tensors(const TensorNames& names, std::vector<std::string>& notices) const {
  if (const LoraConfig& lora = adapter_->config(); lora.has_zero_alpha()) {
    notices.push_back(fmt::format(
        "{} has a lora_alpha of 0, so its factors change nothing; set the one used in training", lora.fields().file()));
  }
  AliasedCheckpoint checkpoint = base_->open_tensors(names, notices);
  checkpoint.wrap([&](std::unique_ptr<Checkpoint> stored) {
    return std::make_unique<MergedCheckpoint>(std::move(stored), adapter_, names);
  });
  return checkpoint;
}

std::optional<GroupFormat> AdapterSource::format_of(const std::string& tensor) const {
  const std::optional<GroupFormat> format = base_->format_of(tensor);
  if (!format) return {};
  const ParameterKeys key_of;
  for (const std::string& key : {key_of(tensor), key_of(fused_name_of(tensor))}) {
    // The family is not known here, and its name for a tensor may start with a wrapper of its own.
    if (changed_keys_.contains(key) || changed_keys_.contains(key.substr(key.find('.') + 1))) return {};
  }
  return format;
}

}  // namespace foveal
