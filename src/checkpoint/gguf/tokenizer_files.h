#pragma once

#include <string>

#include "base/json.h"
#include "checkpoint/gguf/model_file.h"

// A GGUF's tokenizer, as the files that transformers would save.
namespace foveal::gguf {

/// Refuses a kind of tokenizer that foveal lacks. It reads no token, so it is quick.
void check_tokenizer(const ModelFile& model);

std::string write_tokenizer_json(const ModelFile& model);

/// It has the chat templates.
Json tokenizer_config(const ModelFile& model);

/// The tokens at which an answer ends.
std::vector<int> end_tokens(const ModelFile& model);

}  // namespace foveal::gguf
