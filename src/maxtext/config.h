#pragma once

#include <span>

#include "maxtext/models.h"

namespace foveal::maxtext {

enum class Entry { kDecode, kVllmDecode };

/// The keys of one run: the defaults, under the config file, the model's file, the command line and `M_` variables.
class Config {
 public:
  /// Refuses a key that is misspelt, of the wrong type, at odds with the model, or beyond foveal.
  Config(Entry entry, std::span<const std::string> words);

  /// T is bool, int, double or std::string, as the key's default has it.
  template <class T>
  T get(const char* key) const {
    return keys_.at(key).get<T>();
  }

  Entry entry() const { return entry_; }
  /// `vllm_decode` with the flags that it once had, which come with their own defaults and output.
  bool is_older_form() const { return is_older_form_; }
  const NamedModel& model() const { return model_; }
  const Json& keys() const { return keys_; }
  /// Those that the user gave in place of the model's.
  const Json& overrides() const { return overrides_; }
  const std::vector<std::string>& notices() const { return notices_; }

 private:
  void apply(const Json& keys);
  void apply_model(const Json& given);
  void check_fixed_keys() const;

  Entry entry_;
  bool is_older_form_ = false;
  NamedModel model_;
  Json keys_;
  Json overrides_ = Json::object();
  std::vector<std::string> notices_;
};

}  // namespace foveal::maxtext
