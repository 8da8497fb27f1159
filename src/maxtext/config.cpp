#include "maxtext/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "maxtext/keys.h"
#include "maxtext/words.h"
#include "maxtext/yaml.h"
#include "platform/variables.h"

namespace foveal::maxtext {
namespace {

std::string with_case(std::string text, int (*change)(int)) {
  std::ranges::transform(text, text.begin(), [=](unsigned char c) { return static_cast<char>(change(c)); });
  return text;
}

std::string shown(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

bool is_nothing(const Json& value) {
  return value.is_null() || (value.is_string() && with_case(value, std::tolower) == "none");
}

std::optional<bool> as_switch(const Json& value) {
  const std::string word = with_case(value.is_string() ? value.get<std::string>() : shown(value), std::tolower);
  for (const char* yes : {"true", "t", "yes", "y", "on", "1"}) {
    if (word == yes) return true;
  }
  for (const char* no : {"false", "f", "no", "n", "off", "0"}) {
    if (word == no) return false;
  }
  return {};
}

/// Converts as MaxText's schema does, to the type of `like`. Nothing converts to text.
Json converted(const std::string& key, const Json& value, const Json& like) {
  if (like.is_string()) {
    if (is_nothing(value) && key != "prompt") return "";
    if (value.is_string() && !is_nothing(value)) return value;
    refuse("{} must be text, but YAML reads it as {}; put quotes around it that reach foveal, as in {}='\"...\"'", key,
           is_nothing(value) ? "null" : value.type_name(), key);
  }
  if (like.is_boolean()) {
    if (const std::optional<bool> on = as_switch(value)) return *on;
    refuse("{} is {}; give true or false", key, shown(value));
  }
  if (!like.is_number()) return value;
  if (is_nothing(value) && like == 0) return like;
  const Json number = value.is_string() ? resolve_scalar(value) : value;
  const double real = number.is_number() ? number.get<double>() : NAN;
  if (like.is_number_float() && std::isfinite(real)) return real;
  if (real == std::floor(real) && std::abs(real) <= std::numeric_limits<int>::max()) return static_cast<int>(real);
  refuse("{} is {}; give a {}number", key, shown(value), like.is_number_float() ? "" : "whole ");
}

/// Adds the `M_` variables of the keys that foveal reads.
void add_variables(const Json& of_model, Json& given) {
  const Json on_command_line = given;
  for (const Json* table : {&honoured_keys(), &fixed_keys(), &of_model}) {
    for (const auto& [key, like] : table->items()) {
      const std::string name = "M_" + with_case(key, std::toupper);
      const std::string value = variable({name.c_str()});
      if (value.empty() || like.is_structured()) continue;
      if (on_command_line.contains(key)) refuse("{} is given both as an argument and as {}; drop either", key, name);
      given[key] = value;
    }
  }
}

Json older_defaults() {
  return {{"model_name", "qwen3-30b-a3b"},    {"prompt", "Suggest some famous landmarks in London."},
          {"max_target_length", 1024},        {"max_prefill_predict_length", 512},
          {"decode_sampling_temperature", 0}, {"decode_sampling_nucleus_p", 1},
          {"decode_sampling_top_k", 1}};
}

}  // namespace

Config::Config(Entry entry, std::span<const std::string> words) : entry_(entry), keys_(honoured_keys()) {
  const CommandWords command(words, notices_);
  is_older_form_ = entry == Entry::kVllmDecode && command.has_older_flags;
  keys_.update(fixed_keys());
  keys_.update({{"logits_via_embedding", false}, {"normalize_embedding_logits", true}});
  if (is_older_form_) apply(older_defaults());
  if (!command.config_file.empty()) apply(read_config_file(command.config_file));

  Json given = command.keys;
  add_variables(Json::object(), given);
  for (const auto& item : given.items()) refuse_near_miss(item.key());
  model_ = NamedModel::find(converted("model_name", given.value("model_name", keys_["model_name"]), ""));
  given = command.keys;
  add_variables(model_.keys, given);
  apply_model(given);
  check_fixed_keys();

  if (is_older_form_ && !given.contains("model_name") && get<std::string>("tokenizer_path").empty()) {
    keys_["tokenizer_path"] = "Qwen/Qwen3-30B-A3B";
  }
  if (get<std::string>("tokenizer_path").empty()) keys_["tokenizer_path"] = model_.repository;
}

void Config::apply(const Json& keys) {
  for (const auto& [key, value] : keys.items()) {
    refuse_near_miss(key);
    if (!is_known_key(key)) continue;
    const Json& like = model_.keys.contains(key) ? model_.keys : honoured_keys();
    merge_into(keys_[key], like.contains(key) ? converted(key, value, like[key]) : value);
  }
}

void Config::apply_model(const Json& given) {
  apply(model_.keys);
  apply(given);
  for (const auto& [key, value] : given.items()) {
    if (!is_known_key(key) || (model_.keys.contains(key) && keys_[key] == model_.keys[key])) continue;
    if (model_.keys.contains(key) && !get<bool>("override_model_config")) {
      refuse("{} is {}, but {} has {}; add override_model_config=true to change it", key, shown(keys_[key]),
             get<std::string>("model_name"), shown(model_.keys[key]));
    }
    overrides_[key] = keys_[key];
  }
}

void Config::check_fixed_keys() const {
  const auto require = [](const std::string& key, const Json& found, const Json& only) {
    if (converted(key, found, only) == only) return;
    refuse("{} is {}, which would change the answer in a way that foveal lacks; it has only {}", key, shown(found),
           shown(only));
  };
  for (const auto& [key, only] : fixed_keys().items()) {
    if (!only.is_object()) {
      require(key, keys_[key], model_.keys.value(key, only));
      continue;
    }
    for (const auto& [inner, value] : only.items()) {
      require(fmt::format("{}.{}", key, inner), keys_[key].is_object() ? keys_[key].value(inner, value) : keys_[key],
              value);
    }
  }
  if (const Json patch = keys_.value("vllm_hf_overrides", Json()); patch.is_object()) {
    for (const auto& [key, value] : patch.items()) {
      if (key != "architectures") refuse("vllm_hf_overrides sets {}, and foveal takes only architectures there", key);
    }
  }
  for (const char* key : {"decoder_block", "use_mrope"}) {
    if (model_.keys.contains(key)) require(key, keys_[key], model_.keys[key]);
  }
  if (model_.type == "qwen3_5_moe") require("norm_topk_prob", keys_["norm_topk_prob"], true);
  if (converted("logits_via_embedding", keys_["logits_via_embedding"], false) == true) {
    require("normalize_embedding_logits", keys_["normalize_embedding_logits"], false);
  }
}

}  // namespace foveal::maxtext
