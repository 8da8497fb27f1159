#pragma once

#include <string>
#include <string_view>

#include "base/settings.h"

namespace foveal {

/// A model's small files, under their Hugging Face names: config.json, tokenizer.json, chat_template.jinja and so on.
class ModelFiles {
 public:
  virtual ~ModelFiles() = default;

  /// What errors call the model.
  virtual std::string name() const = 0;
  /// What errors call one of its files.
  virtual std::string name_of(std::string_view file) const = 0;

  virtual bool has(std::string_view file) const = 0;
  /// Refuses a file that is missing.
  virtual std::string read(std::string_view file) const = 0;

  Settings settings(std::string_view file) const { return Settings::parse(read(file), name_of(file)); }
  /// Has no fields if there is no such file.
  Settings settings_if_present(std::string_view file) const {
    return Settings::parse(has(file) ? read(file) : "{}", name_of(file));
  }
};

}  // namespace foveal
