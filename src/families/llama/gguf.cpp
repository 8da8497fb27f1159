#include "families/llama/gguf.h"

#include "base/error.h"
#include "families/gguf_decoder.h"

namespace foveal::llama {
namespace {

/// RoPE turns channel i of a head with channel i + half. llama.cpp turns neighbours, so the converter interleaves them.
gguf::Order interleaved_halves(int heads, int size) {
  return gguf::order_of(heads * size, [&](int row) {
    const int channel = row % size;
    return row - channel + channel % (size / 2) * 2 + channel / (size / 2);
  });
}

}  // namespace

gguf::Translation translate_gguf_decoder(const gguf::ModelFile& model, const std::string& module) {
  Json text = read_gguf_decoder(model);
  require_whole_rope(model, text);
  text["model_type"] = "llama";
  const int size = text["head_dim"];
  if (size % 2 != 0) gguf::refuse_damaged_file(model.path(), "its heads have an odd size");
  if (text.contains("num_experts")) refuse("{} is a Llama with experts; use a dense one", model.name());

  gguf::Views views = view_decoder(model, text, module);
  const gguf::Order queries = interleaved_halves(text["num_attention_heads"], size);
  const gguf::Order keys = interleaved_halves(text["num_key_value_heads"], size);
  for (auto& [name, view] : views.by_name) {
    if (name.find(".q_proj.") != std::string::npos) view.rows = queries;
    if (name.find(".k_proj.") != std::string::npos) view.rows = keys;
  }
  return {.config = text, .tensors = std::move(views)};
}

gguf::Translation translate_gguf(const gguf::ModelFile& model, const gguf::ModelFile* /*mmproj*/) {
  return translate_gguf_decoder(model, "model");
}

}  // namespace foveal::llama
