#pragma once

#include "base/json.h"
#include "checkpoint/gguf/model_file.h"
#include "checkpoint/gguf/views.h"

namespace foveal::gguf {

/// A GGUF model in transformers' terms.
struct Translation {
  Json config;
  Json processor;  ///< As processor_config.json has it. Null without an mmproj.
  Views tensors;
  std::string_view chat_template;  ///< If it is not empty, it replaces the file's own.
};

}  // namespace foveal::gguf
