#include "hub/formats.h"

#include <algorithm>
#include <string_view>

#include "base/error.h"

namespace foveal {

std::vector<std::string> small_files(bool has_tokenizer_json) {
  std::vector<std::string> names = {kConfigFile,
                                    "generation_config.json",
                                    kTokenizerFile,
                                    "tokenizer_config.json",
                                    "chat_template.jinja",
                                    "chat_template.json",
                                    "preprocessor_config.json",
                                    "video_preprocessor_config.json",
                                    "processor_config.json",
                                    "special_tokens_map.json",
                                    "added_tokens.json"};
  if (!has_tokenizer_json) names.insert(names.end(), {"vocab.json", "merges.txt"});
  return names;
}

void Listing::add(const std::string& file, const Json& details) {
  files.insert(file);
  if (!details.contains("size") || !details["size"].is_number_integer()) return;
  if (const auto size = details["size"].get<std::int64_t>(); size >= 0 && size <= kMaxFileBytes) bytes[file] = size;
}

void refuse_other_formats(const std::string& model, const Listing& listing) {
  const auto has = [&](std::string_view suffix) {
    return std::ranges::any_of(listing.files, [&](const std::string& file) { return file.ends_with(suffix); });
  };
  const std::string original = listing.base_model.empty() ? "the model that it was made from" : listing.base_model;

  if (listing.is_mlx) refuse("{} holds MLX weights, which foveal cannot read; use {}", model, original);
  if (listing.has_weights()) return;
  if (has(".onnx")) refuse("{} holds only ONNX weights, which foveal cannot read; use {}", model, original);
  if (has("pytorch_model.bin") || has("pytorch_model.bin.index.json") || has(".pt") || has(".pth")) {
    refuse(
        "{} holds only PyTorch pickles, which foveal cannot read; save it as safetensors (transformers' "
        "save_pretrained) and use that folder",
        model);
  }
}

}  // namespace foveal
