#pragma once

#include <string_view>
#include <vector>

namespace foveal::gguf {

class ModelFile;
struct Translation;

/// What a family says of its GGUF files.
struct Translator {
  bool has_encoders() const { return !vision_projector.empty() || !audio_projector.empty(); }

  std::vector<std::string_view> architectures;  ///< As `general.architecture` has them.
  /// Where families share an architecture, the one whose token is in the vocabulary wins.
  std::string_view own_token;
  /// llama.cpp's names for the family's encoders, which lie in a second file, the mmproj.
  std::string_view vision_projector;
  std::string_view audio_projector;
  std::string_view
      pre_tokenizer;  ///< For a file that calls its own "default". Empty if there is no one for the family.
  /// `mmproj` is null if there is none. Refuses one that cannot be this model's.
  Translation (*translate)(const ModelFile& model, const ModelFile* mmproj) = nullptr;
};

}  // namespace foveal::gguf
