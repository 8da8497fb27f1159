#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/json.h"

namespace foveal {

inline constexpr const char* kConfigFile = "config.json";
inline constexpr const char* kTokenizerFile = "tokenizer.json";
inline constexpr const char* kWeightsFile = "model.safetensors";
inline constexpr const char* kIndexFile = "model.safetensors.index.json";

/// What foveal reads besides the weights. A model has only some of these.
std::vector<std::string> small_files(bool has_tokenizer_json);
/// It reads these too. Few models have them, so a cache that lacks them is not taken to be incomplete.
inline constexpr const char* kRareFiles[] = {"additional_chat_templates/default.jinja",
                                             "additional_chat_templates/tool_use.jinja"};
/// Likewise, where older tools describe their quantisation.
inline constexpr const char* kQuantizeConfigFile = "quantize_config.json";
/// Likewise, those that only embedders and rerankers have.
inline constexpr const char* kRetrievalFiles[] = {"modules.json", "1_Pooling/config.json", "1_LogitScore/config.json",
                                                  "config_sentence_transformers.json"};

inline constexpr std::int64_t kMaxFileBytes = std::int64_t{1} << 50;

/// What a repository or a folder holds.
struct Listing {
  /// `details` may have the file's "size", as the hub gives it.
  void add(const std::string& file, const Json& details);

  std::set<std::string> files;
  std::string base_model;  ///< The one model that this was made from, if its card says.
  bool is_mlx = false;
  std::map<std::string, std::int64_t> bytes;  ///< Of the files whose size is known.

  bool has_weights() const { return files.contains(kWeightsFile) || files.contains(kIndexFile); }
};

/// Refuses weights in a form that foveal cannot read, and says what to use instead.
void refuse_other_formats(const std::string& model, const Listing& listing);

}  // namespace foveal
